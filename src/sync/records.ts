// A hub and a body read records with the same code, so a hub stores nothing that its readers would choke on.

import * as v from "valibot";
import { isNameOf, type Publish, type SyncRecord } from "../dataspace/shared/records.ts";
import { isDeeperThan } from "../executor/space-requests.ts";
import { CursorsError } from "../values/errors.ts";
import { isBodyId } from "../values/name.ts";
import { MAX_TUPLE_DEPTH } from "../values/pattern.ts";
import { canonical, isValueMap, type Value, type ValueMap } from "../values/value.ts";
import * as is from "./checks.ts";

export const MAX_CAPABILITIES = 1000;

const terms = { leaseMs: v.optional(is.duration), expiresAt: v.optional(is.moment) };
const outcome = { name: is.name, turn: is.count, fence: v.optional(is.fence) };

const RECORD = is.byTag<SyncRecord>("type", {
  publish: {
    name: is.name,
    sort: v.picklist(["assertion", "tuple", "mail", "reply"]),
    content: is.bytes,
    grant: v.string(),
    at: is.moment,
    publisher: v.optional(is.label),
    id: v.optional(is.label),
    replyTo: v.optional(is.label),
    cause: v.optional(v.strictTuple([v.string(), is.count])),
    fence: v.optional(is.fence),
    ...terms,
  },
  lease: { name: is.name, ...terms },
  retract: { name: is.name },
  taken: outcome,
  release: outcome,
  place: { job: is.name, abi: is.label, needs: is.listOf(is.label, MAX_CAPABILITIES), body: v.optional(is.bodyId) },
  log: { fence: is.fence, bytes: is.bytes, ends: v.picklist(["nothing", "message", "job"]) },
  decline: { fence: is.fence, reason: is.sentence },
  cancel: { job: is.name },
  forget: { job: is.name },
});

export type Content = [tuple: Value, attributes: ValueMap];

const CONTENT = v.pipe(
  v.custom<Content>(
    (input) => Array.isArray(input) && input.length === 2 && isValueMap(input[1]),
    "a tuple and its attributes are expected",
  ),
  v.check(([tuple]) => Array.isArray(tuple) || isValueMap(tuple), "a tuple is a list or a map"),
  v.check((content) => !isDeeperThan(content, MAX_TUPLE_DEPTH + 1), "it is nested too deep"),
  v.transform((content) => canonical(content, "the tuple") as Content),
);

export type Published = Publish & { tuple: Value; attributes: ValueMap };
export type ReadRecord = Exclude<SyncRecord, Publish> | Published;

export function forged(problem: string): CursorsError {
  return new CursorsError("FORGED", problem);
}

/** Throws `MALFORMED`, or `FORGED` if the record speaks for another body than its signer. */
export function readRecord(encoded: Uint8Array, signer: string): ReadRecord {
  const record = is.readAs(RECORD, encoded, "a record");
  const own = ownName(record);
  if (own !== undefined && !isNameOf(own, signer)) throw forged(`${own} is not its signer's to ${record.type}`);
  if (record.type !== "publish") return record;
  const { sort, publisher, leaseMs, expiresAt } = record;
  if (publisher !== undefined && isBodyId(publisher)) throw forged("a record names another body as its publisher");
  const [tuple, attributes] = is.readAs(CONTENT, record.content, "a tuple");
  const isAddressed = Array.isArray(tuple) && tuple.length === 2 && typeof tuple[0] === "string";
  if ((sort === "mail" || sort === "reply") && !isAddressed) throw is.malformed("mail", "it has no address");
  if (sort === "assertion" ? (leaseMs ?? expiresAt) === undefined : leaseMs !== undefined)
    throw is.malformed("a record", "every assertion has a lease, and nothing else has");
  return Object.assign(record, { tuple, attributes });
}

function ownName(record: SyncRecord): string | undefined {
  if (record.type === "log") return record.fence[1] === 0 ? record.fence[0] : undefined;
  if ("job" in record) return record.job;
  return record.type === "publish" || record.type === "lease" || record.type === "retract" ? record.name : undefined;
}
