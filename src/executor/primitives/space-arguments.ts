// What the dataspace's primitives share: reading their arguments, and showing what they found.

import { fromLua, LuaTable, type LuaValue, libraryTable, toLua } from "../../lua/index.ts";
import { textToByteString } from "../../lua/syntax/byte-text.ts";
import { parseDuration } from "../../values/duration.ts";
import { readId, readName } from "../../values/name.ts";
import type { Value, ValueMap } from "../../values/value.ts";
import type { Entry, Publication } from "../space-packet.ts";
import { decodeContent, SpaceRequests } from "../space-requests.ts";
import { catchably, intend, refuse, step } from "./primitive.ts";

/** A private table that holds the `last` slot given out, and counts the `assertions` of the root facet. */
export const SLOTS = "cursors slots";

export const TIMED_OUT: LuaValue[] = [undefined, "timeout"];

export function requesting<Result>(build: (requests: SpaceRequests) => Result): Result {
  const { limits, packet } = step();
  return catchably(() => build(new SpaceRequests(limits, packet.allow)));
}

export function intendToPublish(publication: Publication, options: { id?: LuaValue; ttl?: LuaValue } = {}): void {
  const id = options.id === undefined ? undefined : idOf(options.id);
  const expiresAt = momentAfter(options.ttl, "ttl") ?? publication.expiresAt;
  intend({ kind: "publish", publication: { ...publication, id, expiresAt } }, publication.content.length);
}

export function dataOf(value: LuaValue, what: string): Value {
  return value === undefined ? null : fromLua(value, what);
}

export function nameOf(value: LuaValue, what: string): string {
  return catchably(() => readName(dataOf(value, what), what));
}

export function idOf(value: LuaValue): string {
  return catchably(() => readId(dataOf(value, "id")));
}

export function durationOf(value: LuaValue, what: string): number | undefined {
  return value === undefined ? undefined : catchably(() => parseDuration(fromLua(value, what), what));
}

export function momentAfter(duration: LuaValue, what: string): number | null {
  const durationMs = durationOf(duration, what);
  return durationMs === undefined ? null : step().now() + durationMs;
}

/** A number that this continuation has given to nothing else. */
export function nextSlot(): number {
  const slots = libraryTable(SLOTS);
  const slot = ((slots.get("last") as number | undefined) ?? 0) + 1;
  slots.set("last", slot);
  return slot;
}

/** A table that names something of this continuation's. It is no secret: a forged one reaches nobody else's. */
export function newOwnHandle(fields: ValueMap): LuaTable {
  return toLua({ ...fields, continuation: step().packet.id }) as LuaTable;
}

/** A child is given copies of its parent's handles, which are of no use to it. */
export function isOwnHandle(handle: LuaTable): boolean {
  return handle.get("continuation") === textToByteString(step().packet.id);
}

/** A handle or an envelope settles the scope, so one that is given as well must agree. */
export function requireOwnScope(holder: LuaTable, scope: LuaValue, what: string): void {
  if (scope !== undefined && scope !== holder.get("scope"))
    refuse(`the ${what} is in another scope than the one given`);
}

export function countIn(handle: LuaValue, field: string): number | undefined {
  const count = handle instanceof LuaTable ? handle.get(field) : undefined;
  return Number.isSafeInteger(count) && (count as number) >= 0 ? (count as number) : undefined;
}

export function toLuaMatch(entry: Entry, capture: (tuple: Value) => ValueMap): LuaValue {
  const [tuple, attributes] = decodeContent(entry.content);
  const match = Object.assign(capture(tuple), { tuple, attributes, publisher: entry.publisher, grant: entry.grant });
  return toLua(entry.leaseUntil === null ? match : Object.assign(match, { lease_until: entry.leaseUntil }));
}
