// Waiting for other continuations and cancelling them. A handle is a plain table with the continuation's `id`.

import {
  ArgumentError,
  LuaError,
  LuaTable,
  type LuaValue,
  libraryError,
  NO_VALUES,
  type Results,
  toLua,
  unpackForeignValues,
  unpackValues,
} from "../../lua/index.ts";
import { byteStringToText, textToByteString } from "../../lua/syntax/byte-text.ts";
import { decodeValue } from "../../values/encoding.ts";
import type { Ending, Joined } from "../child-packet.ts";
import type { Failure } from "../packet.ts";
import { toRaisedTable } from "./effect-error.ts";
import { importValue, intend, type Primitives, refuse, step, waitFor } from "./primitive.ts";

export function newHandle(id: string): LuaValue {
  return toLua({ id });
}

export function idOfHandle(value: LuaValue): string | undefined {
  const id = value instanceof LuaTable ? value.get("id") : undefined;
  return typeof id === "string" ? byteStringToText(id) : undefined;
}

function checkHandle(value: LuaValue, index: number): string {
  const id = idOfHandle(value);
  if (id === undefined) throw new ArgumentError(index + 1, "handle of a continuation expected");
  return id;
}

/** What a continuation that has ended returned. If it did not finish, raises its error. */
export function valuesOfChild(child: Joined): LuaValue[] {
  const { ending } = child;
  if (ending?.kind !== "done") throw errorOfChild(child);
  if (!ending.parcel) return ending.value === null ? NO_VALUES : [importValue(ending.value)];
  return (
    unpackParcel(child) ??
    refuse(`the child ${JSON.stringify(child.id)} returned a function of another version of the program`)
  );
}

function unpackParcel({ ending, isForeign }: Joined): LuaValue[] | undefined {
  return ending?.parcel ? (isForeign ? unpackForeignValues : unpackValues)(ending.parcel) : undefined;
}

export function errorOfChild(child: Joined): LuaError {
  const { id, ending } = child;
  const name = JSON.stringify(id);
  if (ending === undefined)
    return libraryError(textToByteString(`there is no continuation ${name} that this one may join`));
  if (ending.kind === "failed") return failureOf(name, child, ending);
  return new LuaError(
    toRaisedTable({ name: "Cancelled", code: "CANCELLED", message: `the child ${name} was cancelled`, id }),
    0,
  );
}

function failureOf(name: string, child: Joined, { value, parcel }: Ending): LuaError {
  const failure = decodeValue(value as Uint8Array) as unknown as Failure;
  const [raised] = unpackParcel(child) ?? [toLua(failure.value ?? failure.message)];
  const error = new LuaError(raised, 0);
  const { chunk, line } = failure;
  // Only a child of the same program failed in source that the parent can show.
  if (parcel && !child.isForeign && chunk !== undefined && line !== undefined) {
    error.trace.push({ name: textToByteString(`the child ${name}`), place: { chunk: textToByteString(chunk), line } });
  }
  return error;
}

function joinAll(joined: Joined[]): LuaValue[] {
  return joined.length === 1 ? valuesOfChild(joined[0]) : joined.map((child) => valuesOfChild(child)[0]);
}

function collect(joined: Joined[]): LuaValue[] {
  const list = toLua([]) as LuaTable;
  list.setList(
    1,
    joined.map((child) => valuesOfChild(child)[0]),
  );
  return [list];
}

function finishRace([first, ...rest]: Joined[]): LuaValue[] {
  if (first.ending !== undefined) for (const { id } of rest) step().intents.push({ kind: "cancel", id });
  return [first.position + 1, ...valuesOfChild(first)];
}

export const children: Primitives<"join" | "race" | "map"> = {
  functions: {
    join: (...handles): Results =>
      handles.length === 0 ? NO_VALUES : waitFor({ kind: "join", ids: handles.map(checkHandle) }),
    race(...handles): Results {
      if (handles.length === 0) refuse("cursors.race needs at least one handle");
      return waitFor({ kind: "race", ids: handles.map(checkHandle) });
    },
    cancel(...handles): Results {
      const ids = (handles.length === 0 ? [undefined] : handles).map(checkHandle);
      for (const id of ids) intend({ kind: "cancel", id }, id.length);
      return NO_VALUES;
    },
  },
  resumers: { join: { resume: joinAll }, race: { resume: finishRace }, map: { resume: collect } },
};
