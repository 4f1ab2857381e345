// A pattern's variables are functions, so that no data can pose as one and none can be stored in a tuple.

import { type LibraryModule, type LuaValue, native } from "../../lua/index.ts";
import { ValueExporter } from "../../lua/library/boundary.ts";
import { closeOver } from "../../lua/runtime/native.ts";
import { LuaFunction } from "../../lua/runtime/value.ts";
import { byteStringToText } from "../../lua/syntax/byte-text.ts";
import { any, capture, type PatternVariable, readPattern } from "../../values/pattern.ts";
import type { Value } from "../../values/value.ts";
import type { Interest, Mode } from "../space-packet.ts";
import { catchably, refuse } from "./primitive.ts";
import { dataOf, requesting } from "./space-arguments.ts";

const refuseCall = (): never => refuse("a pattern's variable is not to be called: write it in the pattern as it is");

export const ANY = native("cursors.any", refuseCall);
/** Its upvalue is the name. */
const captured = native("cursors.capture:variable", refuseCall);

export const patternModule: LibraryModule = {
  name: "cursors patterns",
  isHidden: true,
  fields: {},
  internals: [captured],
};

export function newCapture(name: LuaValue): LuaValue {
  catchably(() => capture(dataOf(name, "the name") as string));
  return closeOver(captured, [name]);
}

export function readInterest(mode: Mode, given: LuaValue, scope: LuaValue): Interest {
  const exported = new PatternExporter("pattern").export(given);
  return requesting((requests) => requests.interest(mode, readPattern(exported, 1), dataOf(scope, "scope")));
}

class PatternExporter extends ValueExporter {
  override export(value: LuaValue): Value {
    // Lists and maps hold their parts without looking at them, so a variable can pass for a value.
    return (variableOf(value) as Value | undefined) ?? super.export(value);
  }
}

function variableOf(value: LuaValue): PatternVariable | undefined {
  if (value === ANY) return any;
  const isCapture = value instanceof LuaFunction && value.definition === captured.definition;
  return isCapture ? capture(byteStringToText(value.upvalues[0] as string)) : undefined;
}
