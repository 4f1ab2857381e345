/** The small operations that the interpreter and generated code share. */
import type { Frame } from "./frame.ts";
import { meter, spend } from "./meter.ts";
import { continuation } from "./native.ts";
import type { LuaTable } from "./table.ts";
import { pause, saveFrame, UNWIND } from "./unwind.ts";
import { Cell, type LuaValue, listOf, type Results } from "./value.ts";
import { vm } from "./vm.ts";

export const CELL_BYTES = 64;

/** Holds the results of a call across the pause that single-stepping makes after it. */
export const RETURNING = continuation("return", { resume: ({ slots }: Frame): Results => slots[0] as Results });

export function pauseAfter(results: Results): Results {
  if (!vm.isSingleStep || results === UNWIND || vm.barrierCount > 0) return results;
  pause();
  return saveFrame(RETURNING, 0, [results]);
}

export function fillTable(table: LuaTable, firstIndex: number, results: Results): void {
  const values = listOf(results);
  spend(4 * values.length);
  table.setList(firstIndex, values);
}

export function newCell(value: LuaValue): Cell {
  meter.allocatedBytes += CELL_BYTES;
  return new Cell(value);
}
