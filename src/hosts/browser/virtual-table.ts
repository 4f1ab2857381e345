// Makes a `VirtualTable` an eponymous module of SQLite. A plan's number has a bit for each key whose value it is given.

import type { VirtualTable } from "../../query/query-driver.ts";
import type { Cell } from "../../query/runner.ts";
import { quoteName } from "../../query/sql-text.ts";
import { messageOf } from "../../values/errors.ts";
import type { Pointer, Sqlite } from "./sqlite.ts";
import type { Connection } from "./statement.ts";

const SCAN_COST = 1e9;
/** Each key that a plan uses is taken to leave this share of the rows, and the first key far fewer. */
const KEY_SHARE = 0.1;
const FIRST_KEY_SHARE = 1e-7;

/** The members of SQLite's structures, which the package's types misname. */
interface Plan {
  $nConstraint: number;
  $idxNum: number;
  $estimatedCost: number;
  nthConstraint(index: number): { $iColumn: number; $op: number; $usable: number };
  nthConstraintUsage(index: number): { $argvIndex: number; $omit: number };
}

interface Scan {
  rows: Iterator<Cell[]>;
  row: Cell[] | undefined;
  count: number;
}

/** Gives SQLite's result code. */
export function defineTable(sqlite: Sqlite, { database, heap }: Connection, name: string, table: VirtualTable): number {
  const { capi, wasm, vtab } = sqlite;
  const columns = [...table.columns, ...table.parameters];
  const keys = [...table.parameters, ...table.keys];
  const scans = new Map<Pointer, Scan>();
  const scanOf = (cursor: Pointer): Scan => scans.get(cursor) as Scan;
  let instance: Pointer;

  function declare(column: string): string {
    if (table.parameters.includes(column)) return `${quoteName(column)} HIDDEN`;
    return table.keys.includes(column) ? `${quoteName(column)} TEXT` : quoteName(column);
  }

  function choosePlan(address: Pointer): number {
    const plan = new capi.sqlite3_index_info(address) as unknown as Plan;
    const constraints = Array.from({ length: plan.$nConstraint }, (_, index) => index);
    let used = 0;
    plan.$estimatedCost = SCAN_COST;
    for (const [bit, key] of keys.entries()) {
      const equalities = constraints.filter((index) => {
        const { $iColumn, $op } = plan.nthConstraint(index);
        const isExact = capi.sqlite3_vtab_collation(address, index) === "BINARY";
        return columns[$iColumn] === key && $op === capi.SQLITE_INDEX_CONSTRAINT_EQ && isExact;
      });
      const usable = equalities.find((index) => plan.nthConstraint(index).$usable);
      const isParameter = bit < table.parameters.length;
      if (usable === undefined) {
        // An argument that comes from another table makes that table the outer loop.
        if (isParameter && equalities.length > 0) return capi.SQLITE_CONSTRAINT;
        continue;
      }
      Object.assign(plan.nthConstraintUsage(usable), { $argvIndex: ++used, $omit: isParameter ? 1 : 0 });
      plan.$idxNum |= 1 << bit;
      plan.$estimatedCost *= bit === 0 ? FIRST_KEY_SHARE : KEY_SHARE;
    }
    return capi.SQLITE_OK;
  }

  /** An exception must not pass through SQLite's frames. */
  function advance(scan: Scan): number {
    try {
      scan.row = scan.rows.next().value;
      scan.count++;
      return capi.SQLITE_OK;
    } catch (thrown) {
      Object.assign(vtab.xVtab.get(instance), { $zErrMsg: wasm.allocCString(messageOf(thrown), false) });
      return (thrown as { errcode?: number }).errcode ?? capi.SQLITE_ERROR;
    }
  }

  const methods = {
    xConnect(_database: Pointer, _data: Pointer, _count: number, _list: Pointer, output: Pointer): number {
      instance = vtab.xVtab.create(output).pointer;
      return capi.sqlite3_declare_vtab(database, `CREATE TABLE x (${columns.map(declare).join(", ")})`);
    },
    xDisconnect: (address: Pointer): void => vtab.xVtab.dispose(address),
    xBestIndex: (_table: Pointer, plan: Pointer): number => choosePlan(plan),
    xOpen: (_table: Pointer, output: Pointer): void => void vtab.xCursor.create(output),
    xClose(cursor: Pointer): void {
      scans.delete(cursor);
      vtab.xCursor.dispose(cursor);
    },
    xFilter(cursor: Pointer, planNumber: number, _text: Pointer, count: number, list: Pointer): number {
      const values = heap.readValues(list, count);
      const given = keys.filter((_, bit) => planNumber & (1 << bit)).map((key, index) => [key, values[index]]);
      scans.set(cursor, { rows: table.rows(Object.fromEntries(given)), row: undefined, count: 0 });
      return advance(scanOf(cursor));
    },
    xNext: (cursor: Pointer): number => advance(scanOf(cursor)),
    xEof: (cursor: Pointer): number => (scanOf(cursor).row === undefined ? 1 : 0),
    xColumn: (cursor: Pointer, context: Pointer, column: number): void =>
      heap.giveResult(context, scanOf(cursor).row?.[column] ?? null),
    xRowid: (cursor: Pointer, output: Pointer): void => void wasm.poke64(output, BigInt(scanOf(cursor).count)),
  };
  const setUp = vtab.setupModule as unknown as (options: object) => { pointer: Pointer };
  return capi.sqlite3_create_module(database, name, setUp({ methods }).pointer, 0);
}
