// A pattern's variables are functions, so that no data can pose as one and none can be stored in a tuple.

import { type LibraryModule, type LuaValue, native } from "../../lua/index.ts";
import { ValueExporter } from "../../lua/library/boundary.ts";
import { closeOver } from "../../lua/runtime/native.ts";
import { LuaFunction } from "../../lua/runtime/value.ts";
import { byteStringToText } from "../../lua/syntax/byte-text.ts";
import { any, capture, type PatternVariable, readPattern, spellVariable } from "../../values/pattern.ts";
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

/** Like `dataOf`, for where a pattern is the likely mistake. */
export function readTuple(given: LuaValue): Value {
  return new TupleExporter("tuple").export(given);
}

/** Like `fromLua`, but shows a pattern's variables as JSON spells them. */
export function showData(value: LuaValue): Value {
  return new ShowingExporter("value").export(value);
}

class PatternExporter extends ValueExporter {
  override export(value: LuaValue): Value {
    // Lists and maps hold their parts without looking at them, so a variable can pass for a value.
    return (variableOf(value) as Value | undefined) ?? super.export(value);
  }

  protected override refuse(problem: string): never {
    if (problem.startsWith("is a function"))
      super.refuse('is a function; a variable is cursors.any or cursors.capture("name")');
    if (problem.startsWith("is a sparse list"))
      super.refuse("has a hole, where a value is nil; write cursors.any to match any value");
    return super.refuse(problem);
  }
}

class TupleExporter extends ValueExporter {
  override export(value: LuaValue): Value {
    return variableOf(value) === undefined
      ? super.export(value)
      : this.refuse("is a variable, which only a pattern can hold");
  }
}

class ShowingExporter extends ValueExporter {
  override export(value: LuaValue): Value {
    const variable = variableOf(value);
    return variable === undefined ? super.export(value) : spellVariable(variable);
  }
}

function variableOf(value: LuaValue): PatternVariable | undefined {
  if (value === ANY) return any;
  const isCapture = value instanceof LuaFunction && value.definition === captured.definition;
  return isCapture ? capture(byteStringToText(value.upvalues[0] as string)) : undefined;
}
