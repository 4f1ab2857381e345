// Runs a job of the application's, and makes parcels of what it changed in shared tables.

import { foldCase } from "../query/sql-text.ts";
import type { Transaction } from "../store/transaction.ts";
import { type ApplicationConnection, ApplicationSql } from "./application-sql.ts";
import { type Field, isAbsent, type RowChange, readChangeset } from "./changeset.ts";
import type { Parcel, ParcelTable } from "./parcel.ts";
import { describeTable, type SharedTable } from "./shared-table.ts";
import { readShares, type Share } from "./shares.ts";
import { readStamp, type Stamp, writeStamp } from "./stamps.ts";

export interface Courier {
  drawNonce(): number;
  send(scope: string, address: string, parcel: Parcel): void;
}

interface Captured extends ParcelTable {
  /** What identifies each changed row. */
  rows: Uint8Array[];
}

export function withCapture<Result>(
  connection: ApplicationConnection,
  transaction: Transaction,
  courier: Courier,
  job: (application: ApplicationSql) => Result,
): Result {
  const shares = readShares(transaction);
  const names = new Set(shares.map(({ name }) => foldCase(name)));
  const application = new ApplicationSql(connection, transaction, names);
  const sessions = [...names].map((name) => ({ name, session: connection.application.record(name) }));
  try {
    const result = job(application);
    application.finish();
    const captured = sessions.flatMap(({ name, session }) => capture(application, name, session.changeset()));
    if (captured.length > 0) send(courier, shares, stamp(transaction, captured, courier.drawNonce()), captured);
    return result;
  } finally {
    for (const { session } of sessions) session.close();
  }
}

function capture(application: ApplicationSql, name: string, changeset: Uint8Array): Captured[] {
  const table = describeTable(application, name);
  table.requireNoNullKey(application);
  return readChangeset(changeset).map(({ keyPlaces, changes }) => ({
    name: table.name,
    keyPlaces,
    columns: table.columns.map((column) => column.name),
    changes: changes.map((change) => complete(application, table, change)),
    rows: changes.map(({ before, after }) => table.identify((before ?? after) as Field[])),
  }));
}

/** A session leaves out what an update did not change, but a receiver may have lost the row, or never had it. */
function complete(application: ApplicationSql, table: SharedTable, { before, after }: RowChange): RowChange {
  if (before === undefined || after === undefined || !before.some(isAbsent)) return { before, after };
  const row = table.read(application, before) as Field[];
  return { before: before.map((field, column) => (isAbsent(field) ? row[column] : field)), after: row };
}

function stamp(transaction: Transaction, captured: Captured[], nonce: number): Stamp {
  let time = Math.floor(transaction.now);
  for (const { name, rows } of captured)
    for (const row of rows) time = Math.max(time, (readStamp(transaction, name, row)?.time ?? 0) + 1);
  for (const { name, rows } of captured) for (const row of rows) writeStamp(transaction, name, row, { time, nonce });
  return { time, nonce };
}

/** Each address gets one parcel, with all of its tables. */
function send(courier: Courier, shares: Share[], stamp: Stamp, captured: Captured[]): void {
  const parcels = new Map<string, Share & Parcel>();
  for (const share of shares) {
    const table = captured.find(({ name }) => foldCase(name) === foldCase(share.name));
    if (table === undefined) continue;
    const place = `${share.scope}\n${share.address}`;
    const parcel = parcels.get(place) ?? { ...share, stamp, tables: [] };
    parcel.tables.push(table);
    parcels.set(place, parcel);
  }
  for (const parcel of parcels.values()) courier.send(parcel.scope, parcel.address, parcel);
}
