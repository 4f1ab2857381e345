/** What the table library needs to treat a value as a list, metamethods included. */
import { length } from "../runtime/access.ts";
import { libraryError } from "../runtime/errors.ts";
import { metamethod } from "../runtime/metatables.ts";
import { textToNumber } from "../runtime/number-text.ts";
import { integer, isNumber, toInteger } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import type { LuaInteger, LuaValue } from "../runtime/value.ts";
import { wrongType } from "./arguments.ts";

/** The cost of moving one element by way of `index` and `setIndex`, on top of what they charge. */
export const ELEMENT_FUEL = 20;

/** Whether no metamethod can come between a list function and the table's array part. */
export function isPlainTable(value: LuaValue): value is LuaTable {
  if (!(value instanceof LuaTable)) return false;
  const { metatable } = value;
  if (metatable === undefined) return true;
  return metatable.shape.indexSlot === 0 && metatable.shape.newIndexSlot === 0 && metatable.get("__len") === undefined;
}

/** Accepts a table, or another value that has all of these metamethods. */
export function checkList(value: LuaValue, position: number, ...events: string[]): void {
  if (value instanceof LuaTable || events.every((event) => metamethod(value, event) !== undefined)) return;
  throw wrongType(value, position, "table");
}

export function lengthOf(list: LuaValue): LuaInteger {
  const given = length(list);
  const number = typeof given === "string" ? textToNumber(given) : given;
  const count = isNumber(number) ? toInteger(number) : undefined;
  if (count === undefined) throw libraryError("object length is not an integer");
  return count;
}

/** Adds as Lua does: exactly, and wrapping around. */
export function plus(left: LuaInteger, right: LuaInteger): LuaInteger {
  if (typeof left === "number" && typeof right === "number" && Number.isSafeInteger(left + right)) return left + right;
  return integer(BigInt(left) + BigInt(right));
}
