// What one transaction changed, as the value of a piece of mail.

import { foldCase } from "../query/sql-text.ts";
import { equalBytes } from "../values/encoding.ts";
import { isValueMap, type Value, type ValueMap } from "../values/value.ts";
import {
  type Field,
  invalidChanges,
  isAbsent,
  isNull,
  joinBytes,
  readChangeset,
  type TableChanges,
  writeChangeset,
} from "./changeset.ts";
import type { Stamp } from "./stamps.ts";

/** Every row in it is whole: an update also has the columns that it left alone. */
export interface ParcelTable extends TableChanges {
  columns: string[];
}

export interface Parcel {
  stamp: Stamp;
  tables: ParcelTable[];
}

/** The last moment that a Date can hold. It leaves a later change room to be later. */
const MAX_TIME = 8.64e15;

/** The counts show a changeset that was cut between two changes, which would otherwise be well formed. */
export function packParcel({ stamp, tables }: Parcel): ValueMap {
  return {
    ...stamp,
    tables: tables.map(({ columns, changes }) => ({ columns, count: changes.length })),
    changeset: joinBytes(tables.map(writeChangeset)),
  };
}

/** Throws `INVALID_CHANGES` unless all of it is well formed. */
export function unpackParcel(value: Value): Parcel {
  const { time, nonce, tables: listed, changeset }: ValueMap = isValueMap(value) ? value : {};
  if (!(changeset instanceof Uint8Array) || !Array.isArray(listed)) throw invalidChanges("it has no changeset");
  if (!Number.isSafeInteger(nonce) || !Number.isSafeInteger(time) || Math.abs(time as number) > MAX_TIME)
    throw invalidChanges("it has no stamp");
  const tables = readChangeset(changeset);
  if (tables.length !== listed.length) throw invalidChanges("its changeset has other tables than it lists");
  return {
    stamp: { time, nonce } as Stamp,
    tables: tables.map((table, index) => ({ ...table, columns: checkTable(table, listed[index]) })),
  };
}

/** Gives the names of its columns. */
function checkTable({ name, keyPlaces, changes }: TableChanges, listed: Value): string[] {
  const { columns, count }: ValueMap = isValueMap(listed) ? listed : {};
  const isNamed = Array.isArray(columns) && columns.every((column) => typeof column === "string");
  if (!isNamed || columns.length !== keyPlaces.length || new Set(columns.map(foldCase)).size !== columns.length)
    throw invalidChanges(`it does not name the columns of ${name}`);
  if (count !== changes.length) throw invalidChanges(`its changeset has other changes to ${name} than it counts`);
  if (!keyPlaces.some((place) => place > 0)) throw invalidChanges(`${name} has no key`);
  const isWhole = (row: Field[] = []): boolean =>
    row.every((field, column) => !isAbsent(field) && !(keyPlaces[column] > 0 && isNull(field)));
  for (const { before, after } of changes) {
    if (!isWhole(before) || !isWhole(after)) throw invalidChanges(`a row of ${name} lacks a value`);
    if (before && after && keyPlaces.some((place, column) => place > 0 && !equalBytes(before[column], after[column])))
      throw invalidChanges(`an update changes a key of ${name}`);
  }
  return columns;
}
