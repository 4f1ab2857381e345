// Applies a parcel: of each row, the change with the later stamp is kept. No session records this, so nothing is echoed.

import type { Envelope } from "../executor/space-packet.ts";
import { sql } from "../store/sql.ts";
import { equalBytes } from "../values/encoding.ts";
import { CursorsError } from "../values/errors.ts";
import { printJson } from "../values/json.ts";
import { canonical } from "../values/value.ts";
import type { ApplicationSql } from "./application-sql.ts";
import { type Field, fromField, isText, type RowChange } from "./changeset.ts";
import type { Parcel } from "./parcel.ts";
import { describeTable, requireApplications, type SharedTable } from "./shared-table.ts";
import { compareStamps, readStamp, type Stamp, writeStamp } from "./stamps.ts";
import { type RowWrite, writeRows } from "./write-rows.ts";

type Row = Field[] | undefined;
type Side = "local" | "arriving";

const insertConflict = sql<
  [
    at: number,
    envelope: string,
    publisher: string,
    name: string,
    kept: Side,
    local: string | null,
    arriving: string | null,
  ]
>("INSERT INTO table_conflicts (at, envelope, publisher, name, kept, local, arriving) VALUES (?, ?, ?, ?, ?, ?, ?)");

/** If it throws, the caller must undo what it has done. */
export function applyParcel(
  application: ApplicationSql,
  { stamp, tables }: Parcel,
  envelope: Envelope,
  isGranted: (capability: string) => boolean,
): void {
  for (const { name } of tables) requireApplications(application.catalog, name);
  for (const { name } of tables) {
    if (!isGranted(`changes:${name}`))
      throw new CursorsError("NOT_GRANTED", `the mail changes ${name}, and changes:${name} is not granted`);
  }
  const fitted = tables.map(({ name, columns, keyPlaces }) =>
    describeTable(application, name).narrowTo(columns, keyPlaces),
  );
  const writes = tables.flatMap(({ changes }, index) =>
    changes.flatMap((change) => judge(application, fitted[index], change, stamp, envelope) ?? []),
  );
  writeRows(application, writes);
  application.finish();
}

/** Gives the write that the change calls for, if any, and records a conflict wherever a version of the row is lost. */
function judge(
  application: ApplicationSql,
  table: SharedTable,
  { before, after }: RowChange,
  stamp: Stamp,
  { id, publisher }: Envelope,
): RowWrite | undefined {
  const { transaction } = application;
  const row = (after ?? before) as Field[];
  const identity = table.identify(row);
  const held = readStamp(transaction, table.name, identity);
  const order = held === undefined ? 1 : compareStamps(stamp, held);
  // The same change, by another way.
  if (order === 0) return undefined;
  if (order > 0) writeStamp(transaction, table.name, identity, stamp);
  const local = table.read(application, row);
  if (isSameRow(local, after)) return undefined;
  const isUnheardOf = local === undefined && held === undefined;
  if (order < 0 || !(isUnheardOf || isSameRow(local, before))) {
    const kept = order < 0 ? "local" : "arriving";
    transaction
      .use(insertConflict)
      .get(transaction.now, id, publisher, table.name, kept, print(table, local), print(table, after));
  }
  return order < 0 ? undefined : { table, row, isDelete: after === undefined };
}

function isSameRow(left: Row, right: Row): boolean {
  return left && right ? left.every((field, column) => equalBytes(field, right[column])) : left === right;
}

function print({ columns }: SharedTable, row: Row): string | null {
  if (row === undefined) return null;
  const cells = row.map((field) =>
    isText(field) ? new TextDecoder().decode(fromField(field) as Uint8Array) : fromField(field),
  );
  return printJson(canonical(Object.fromEntries(columns.map(({ name }, column) => [name, cells[column]])), "a row"));
}
