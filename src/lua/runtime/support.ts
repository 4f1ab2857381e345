/** Everything that generated code may name. It reaches nothing else. */
import type { Site } from "../compiler/emit-context.ts";
import { quotedName } from "../compiler/operand-names.ts";
import { index, length, setIndex } from "./access.ts";
import * as arithmetic from "./arithmetic.ts";
import * as bitwise from "./bitwise.ts";
import { callable, joinValues, replacesCaller, spreadCall } from "./calls.ts";
import { closeLast, openClosable } from "./closing.ts";
import { equals, lessOrEqual, lessThan } from "./compare.ts";
import { ArgumentError, OperationError, UnclosableError } from "./errors.ts";
import { getField, setElement, setField } from "./fields.ts";
import type { Frame } from "./frame.ts";
import * as loops from "./loops.ts";
import { meter, spend } from "./meter.ts";
import { continuation } from "./native.ts";
import { float, toDouble } from "./numbers.ts";
import { EMPTY_SHAPE } from "./shape.ts";
import * as splitNumbers from "./split-numbers.ts";
import { LuaTable, trimmed, VACANT } from "./table.ts";
import { concat } from "./to-text.ts";
import { MAX_DEPTH_WORDS, mustPause, pause, raise, saveFrame, toLuaError, UNWIND } from "./unwind.ts";
import { Cell, type LuaFunction, type LuaValue, listOf, NO_VALUES, type Results } from "./value.ts";
import { vm } from "./vm.ts";

export const CELL_BYTES = 64;
const THROW_FUEL = 3000;

/** Holds the results of a call across the pause that single-stepping makes after it. */
export const RETURNING = continuation("return", { resume: ({ slots }: Frame): Results => slots[0] as Results });

function pauseAfter(results: Results): Results {
  if (results === UNWIND || vm.barrierCount > 0) return results;
  pause();
  return saveFrame(RETURNING, 0, [results]);
}

/** Turns an exception into unwinding, so that it is thrown only once however many frames it leaves. */
function fail(thrown: unknown, callee: LuaFunction, { line, operandNames, argumentCount }: Site): Results {
  const error = toLuaError(thrown);
  const [name = ""] = operandNames;
  meter.fuel -= THROW_FUEL;
  if (error instanceof OperationError) error.complete(operandNames, argumentCount !== undefined);
  if (error instanceof ArgumentError) error.complete(quotedName(name), name.startsWith("method"), argumentCount ?? 0);
  if (error instanceof UnclosableError) error.complete(name);
  raise(error);
  return saveFrame(callee, -line, NO_VALUES);
}

function fillTable(table: LuaTable, firstIndex: number, results: Results): void {
  const values = listOf(results);
  spend(4 * values.length);
  table.setList(firstIndex, values);
}

function newCell(value: LuaValue): Cell {
  meter.allocatedBytes += CELL_BYTES;
  return new Cell(value);
}

export const support = {
  ...arithmetic,
  ...bitwise,
  ...loops,
  ...splitNumbers,
  ...{ index, setIndex, length, getField, setField, setElement, LuaTable, EMPTY_SHAPE, VACANT, trimmed, fillTable },
  ...{ equals, lessThan, lessOrEqual, concat, newCell },
  ...{ float, toDouble },
  ...{ callable, spreadCall, replacesCaller, joinValues, NO_VALUES, openClosable, closeLast },
  ...{ meter, mustPause, pauseAfter, saveFrame, fail, UNWIND, MAX_DEPTH_WORDS },
  floor: Math.floor,
  imul: Math.imul,
  isSafeInteger: Number.isSafeInteger,
  isArray: Array.isArray,
};
