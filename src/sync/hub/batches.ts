// A batch is checked whole before anything is written, and then applied whole. A record that is sound but cannot be
// applied still takes its place in the chain, and the receipt says why it was refused.

import { mayWrite, rightToPublish } from "../../dataspace/shared/records.ts";
import { lacksRight } from "../../dataspace/shared/scopes.ts";
import { isAdvert } from "../../scheduler/exec/adverts.ts";
import { equalBytes } from "../../values/encoding.ts";
import { CursorsError } from "../../values/errors.ts";
import { malformed } from "../checks.ts";
import type { Batch, Problem, Refusal, Send, Signed } from "../frames.ts";
import { RECORD_BYTES } from "../limits.ts";
import { forged, type ReadRecord, readRecord } from "../records.ts";
import { chainOf, digestAt, headOf, type Seal, type Verifier } from "../seals.ts";
import { FENCED } from "./jobs.ts";
import type { Member } from "./member.ts";
import { chainEndOf, extendChain, keyOf, readRefusals } from "./members.ts";
import type { Scope } from "./scope.ts";
import { dropSealIfUnused, storeSeal } from "./stored-seals.ts";

export interface CheckedBatch {
  seal: Seal;
  encoded: Uint8Array[];
  records: ReadRecord[];
}

/** Throws `FORGED` or `MALFORMED`. */
export async function checkBatch(verifier: Verifier, scope: string, body: string, batch: Batch): Promise<CheckedBatch> {
  const { first, previous, records: encoded, signature } = batch;
  const seal = { body, first, digests: chainOf(previous, encoded), signature };
  const isSealed = verifier.isSealed(scope, seal);
  const records = encoded.map((record) => readRecord(record, body));
  if (!(await isSealed)) throw forged("the signature of a batch is not its sender's");
  requireWholeMessages(records);
  return { seal, encoded, records };
}

/** A job must never be left with half a message, which the next would be joined to. */
function requireWholeMessages(records: readonly ReadRecord[]): void {
  for (const [position, record] of records.entries()) {
    const next: ReadRecord | undefined = records[position + 1];
    let fence: string | undefined;
    if (record.type === "place") fence = String([record.job, 0]);
    else if (record.type === "log" && record.ends === "nothing") fence = String(record.fence);
    if (fence !== undefined && (next?.type !== "log" || String(next.fence) !== fence))
      throw malformed("a batch", "it ends a message too soon");
  }
}

/** True if the hub has it already. Throws unless it is that, or the next in its sender's chain and there is room. */
export function isRepeat(scope: Scope, member: Member, { seal, records }: CheckedBatch): boolean {
  const { sequence, head } = chainEndOf(scope.tables, member);
  if (seal.first + records.length - 1 <= sequence) return true;
  if (seal.first !== sequence + 1 || !equalBytes(digestAt(seal.digests, 0), head))
    throw new CursorsError("OUT_OF_ORDER", `a batch does not follow record ${sequence}, the last that the hub has`);
  const adds = records.some(({ type }) => type === "publish" || type === "place");
  if (!mayWrite(member.claims.rights)) throw lacksRight(scope.name, "assert");
  if (adds && !scope.makeRoom())
    throw new CursorsError("HUB_FULL", `the hub stores more than ${scope.limits.storageBytes} bytes (storageBytes)`);
  return false;
}

export function earlierReceipt(scope: Scope, member: Member, { seal, records }: CheckedBatch): Refusal[] {
  return readRefusals(scope.tables, member, seal.first - 1, seal.first + records.length - 1);
}

export function applyBatch(
  scope: Scope,
  member: Member,
  { seal, encoded, records }: CheckedBatch,
  frame: Send,
): Refusal[] {
  const { tables, journal } = scope;
  const key = keyOf(tables, member);
  const sealKey = ++scope.lastSeal;
  const firstEntry = journal.head + 1;
  const refusals: Refusal[] = [];
  for (const [position, record] of records.entries()) {
    const signed = { seal: sealKey, position, record: encoded[position] };
    const problem =
      problemWith(scope, member, record, signed) ?? apply(scope, member, record, signed, scope.now - frame.now);
    if (problem !== undefined)
      refusals.push({ sequence: seal.first + position, code: problem.code, message: problem.message });
  }
  if (records.some(({ type }) => type === "publish" || type === "log" || type === "cancel")) {
    storeSeal(tables, sealKey, key, seal, [firstEntry, journal.head]);
    dropSealIfUnused(tables, sealKey);
  }
  const end = { sequence: seal.first + records.length - 1, head: headOf(seal.digests) };
  extendChain(tables, key, end, refusals, frame.sequence);
  return refusals;
}

function problemWith(
  scope: Scope,
  member: Member,
  record: ReadRecord,
  { record: encoded }: Signed,
): Problem | undefined {
  if (encoded.length > RECORD_BYTES)
    return { code: "LIMIT_EXCEEDED", message: `a hub takes ${RECORD_BYTES} bytes in one record at most` };
  if (record.type === "place" && !member.may("exec")) return lacksRight(scope.name, "exec");
  if (record.type !== "publish") return undefined;
  const right = rightToPublish(record.sort);
  if (!member.may(right) && !(member.may("exec") && isAdvert(record, member.body)))
    return lacksRight(scope.name, right);
  return record.fence === undefined || scope.jobs.holds(member, record.fence) ? undefined : FENCED;
}

function apply(scope: Scope, member: Member, record: ReadRecord, signed: Signed, skewMs: number): Problem | undefined {
  const { space, jobs } = scope;
  switch (record.type) {
    case "publish":
      return space.publish(member, record, signed, skewMs);
    case "log":
      return jobs.append(member, record, signed);
    case "lease":
      space.renew(record.name, record, skewMs);
      break;
    case "retract":
      space.retract(record.name);
      break;
    case "taken":
    case "release": {
      // The step that took it will be taken again by another body, which must find it.
      const isFenced = record.fence !== undefined && !jobs.holds(member, record.fence);
      space.settle(member, record.name, record.turn, record.type === "taken" && !isFenced);
      break;
    }
    case "place":
      jobs.place(member, record);
      break;
    case "decline":
      jobs.decline(member, record.fence, record.reason);
      break;
    case "cancel":
      jobs.cancel(record.job, signed);
      break;
    case "forget":
      jobs.forget(member, record.job);
      break;
  }
  return undefined;
}
