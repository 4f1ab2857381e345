/** The metatable of strings. As in Lua, it is what lets arithmetic convert them to numbers. */
import { add, divide, floorDivide, modulo, multiply, negate, power, subtract } from "../runtime/arithmetic.ts";
import { callNow, METAMETHOD } from "../runtime/call-now.ts";
import { libraryError } from "../runtime/errors.ts";
import { metamethod } from "../runtime/metatables.ts";
import { type LibraryModule, natives } from "../runtime/native.ts";
import { textToNumber } from "../runtime/number-text.ts";
import { isNumber } from "../runtime/numbers.ts";
import { type Code, type LuaValue, typeName } from "../runtime/value.ts";

const OPERATIONS = {
  add,
  sub: subtract,
  mul: multiply,
  mod: modulo,
  pow: power,
  div: divide,
  idiv: floorDivide,
  unm: negate,
};

function converting(name: string, operation: (left: LuaValue, right: LuaValue) => LuaValue): Code {
  return (left, right) => {
    const [first, second] = [left, right].map((value) => (typeof value === "string" ? textToNumber(value) : value));
    if (isNumber(first) && isNumber(second)) return operation(first, second);
    const handler = typeof right === "string" ? undefined : metamethod(right, `__${name}`);
    if (handler === undefined)
      throw libraryError(`attempt to ${name} a '${typeName(left)}' with a '${typeName(right)}'`);
    return callNow(METAMETHOD, handler, left, right);
  };
}

export const stringMetatable: LibraryModule = {
  name: "string metatable",
  isHidden: true,
  links: { __index: "string" },
  fields: natives(
    "string",
    Object.fromEntries(
      Object.entries(OPERATIONS).map(([name, operation]) => [`__${name}`, converting(name, operation)]),
    ),
  ),
};
