/** What `for` loops need beyond their fast paths. */
import { index } from "./access.ts";
import { add } from "./arithmetic.ts";
import { ArgumentError, OperationError } from "./errors.ts";
import { describeType } from "./metatables.ts";
import { meter } from "./meter.ts";
import { native } from "./native.ts";
import { textToNumber } from "./number-text.ts";
import { comparable, float, isInteger, isNumber, toDouble } from "./numbers.ts";
import { LuaTable } from "./table.ts";
import type { LuaNumber, LuaValue } from "./value.ts";

/** Stands for a traversal's position until it has been found from the control value. */
export const NO_POSITION = 2 ** 30 - 1;

export const NEXT = native("next", (table, key) => {
  if (!(table instanceof LuaTable)) throw new ArgumentError(1, "table", describeType(table));
  meter.fuel -= 30;
  const position = table.advance(table.positionOf(key));
  return position === 0 ? undefined : [table.keyAt(position), table.valueAt(position)];
});

export const IPAIRS_NEXT = native("ipairs:next", (table, previous) => {
  if (!isInteger(previous)) throw new ArgumentError(2, "number", describeType(previous));
  const key = add(previous, 1);
  const value = index(table, key);
  return value === undefined ? undefined : [key, value];
});

/** Gives the counter, and a limit and a step that JS can compare. The counter alone says whether the loop is of floats. */
export function prepareFor(start: LuaValue, limit: LuaValue, step: LuaValue): LuaValue[] {
  const isWhole = isInteger(start) && isInteger(step);
  if (isWhole && step === 0) throw new OperationError("'for' step is zero");
  const end = loopNumber(limit, "limit");
  if (isWhole) return [start, comparable(end), step];
  const by = toDouble(loopNumber(step, "step")) + 0;
  const first = toDouble(loopNumber(start, "initial value"));
  if (by === 0) throw new OperationError("'for' step is zero");
  return [float(first), toDouble(end) + 0, by];
}

/** The counter is nil once `forNext` has ended the loop. As in Lua, a float loop with a NaN bound runs once. */
export function forContinues(counter: LuaNumber | undefined, end: LuaNumber, by: LuaNumber): boolean {
  if (counter === undefined) return false;
  const limit = comparable(end);
  const step = comparable(by);
  const value = comparable(counter);
  if (isInteger(counter)) return step > 0 ? value <= limit : value >= limit;
  return !(step > 0 ? value > limit : value < limit);
}

export function forNext(counter: LuaNumber, end: LuaNumber, by: LuaNumber): LuaValue {
  const limit = comparable(end);
  const step = comparable(by);
  const next = add(counter, step) as LuaNumber;
  const value = comparable(next);
  const hasWrapped = isInteger(next) && value > comparable(counter) !== step > 0;
  return !hasWrapped && (step > 0 ? value <= limit : value >= limit) ? next : undefined;
}

function loopNumber(value: LuaValue, role: string): LuaNumber {
  const number = typeof value === "string" ? textToNumber(value) : value;
  if (isNumber(number)) return number;
  throw new OperationError(`bad 'for' ${role} (number expected, got ${describeType(value)})`);
}
