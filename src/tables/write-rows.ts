// A changeset does not keep the order in which its rows were written, and constraints may allow only some orders.

import { foldCase } from "../query/sql-text.ts";
import { CursorsError } from "../values/errors.ts";
import type { ApplicationSql } from "./application-sql.ts";
import type { Field } from "./changeset.ts";
import { describeTable, type SharedTable } from "./shared-table.ts";

export interface RowWrite {
  table: SharedTable;
  row: Field[];
  isDelete: boolean;
}

/** Enough for parents and children. A long chain would need a pass for each link. */
const PLAIN_PASSES = 3;

export function writeRows(application: ApplicationSql, writes: RowWrite[]): void {
  // Deletes go last, or one could cascade to a row that is about to be given another parent.
  let waiting = writes.toSorted((left, right) => Number(left.isDelete) - Number(right.isDelete));
  for (let pass = 0; pass < PLAIN_PASSES; pass++) waiting = waiting.filter((each) => !tryWrite(application, each));
  if (waiting.length === 0) return;
  application.deferringForeignKeys(() => {
    // Rows that swap unique values can be written in no order, unless they are taken out first.
    for (const { table, row, isDelete } of waiting)
      if (isDelete || canTakeOut(application, table)) table.delete(application, row);
    for (const each of waiting) write(application, each);
  });
}

/** Not if a delete could cascade, or would lose columns that only this body has. */
function canTakeOut(application: ApplicationSql, { name, columns }: SharedTable): boolean {
  const isParent = [...application.catalog.parents.values()].some((parents) => parents.includes(foldCase(name)));
  return !isParent && columns.length === describeTable(application, name).columns.length;
}

/** A trigger or a cascade may have made or deleted the row since it was last read. */
function write(application: ApplicationSql, { table, row, isDelete }: RowWrite): void {
  if (isDelete) table.delete(application, row);
  else table.write(application, row, table.read(application, row) !== undefined);
}

function tryWrite(application: ApplicationSql, each: RowWrite): boolean {
  try {
    write(application, each);
    return true;
  } catch (thrown) {
    if (thrown instanceof CursorsError && thrown.code === "CONSTRAINT_FAILED") return false;
    throw thrown;
  }
}
