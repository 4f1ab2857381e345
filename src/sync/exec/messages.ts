// Reads the messages of a job's log, which other bodies wrote.

import * as v from "valibot";
import type { Message } from "../../scheduler/exec/messages.ts";
import * as is from "../checks.ts";
import { MAX_CAPABILITIES } from "../records.ts";

const id = v.string();
const capabilities = is.listOf(is.label, MAX_CAPABILITIES);
const bytesOrNull = v.nullable(is.bytes);
const until = v.nullable(v.number());
const ids = v.array(id);
const slot = { facet: is.count, slot: is.count };

const interest = v.object({
  mode: v.picklist(["take", "interest", "query", "observe", "receive", "exchange"]),
  scope: is.label,
  pattern: v.string(),
  constants: v.string(),
});
const asserting = {
  publication: v.object({ scope: is.label, content: is.bytes }),
  hold: v.object({ ...slot, leaseMs: is.duration, republish: v.boolean() }),
};

const INTENT = is.byTag("kind", {
  log: { message: v.string() },
  fork: {
    facet: is.count,
    base: is.bytes,
    children: v.array(v.object({ id, args: bytesOrNull })),
    concurrency: is.count,
    needs: v.optional(capabilities),
    where: v.optional(v.object({ scope: v.optional(is.label), body: v.optional(is.bodyId) })),
    isJoinable: v.boolean(),
    isCancelled: v.boolean(),
  },
  cancel: { id },
  joined: { id },
  release: { facets: v.array(is.count) },
  assert: asserting,
  replace: asserting,
  retract: slot,
  observe: { interest, ...slot },
  unobserve: { slot: is.count },
});

const effect = v.object({
  name: is.label,
  capability: is.label,
  payload: is.bytes,
  maxAttempts: v.pipe(is.count, v.minValue(1)),
  backoffMs: is.duration,
  timeoutMs: is.duration,
});
const effects = { effects: v.pipe(v.array(effect), v.minLength(1)) };
const matching = {
  arms: v.pipe(v.array(v.union([id, interest])), v.minLength(1)),
  until,
  request: v.optional(v.object({ replyTo: is.label })),
};

const WAIT = is.byTag("kind", {
  checkpoint: { value: bytesOrNull },
  sleep: { until: v.number() },
  effect: effects,
  effects,
  join: { ids },
  map: { ids },
  race: { ids },
  facet: { facets: v.array(is.count), isFailing: v.boolean() },
  take: matching,
  interest: matching,
  receive: matching,
  exchange: matching,
  select: matching,
  query: { interest, limit: is.count },
  observe: { slot: is.count, after: is.count, until },
});

const ending = { value: bytesOrNull, parcel: v.optional(bytesOrNull) };

const MESSAGE = is.byTag<Message>("type", {
  start: {
    name: is.label,
    hash: is.label,
    irHash: is.label,
    needs: capabilities,
    allow: v.optional(capabilities),
    body: v.optional(is.bodyId),
    base: v.optional(is.bytes),
    args: v.optional(is.bytes),
  },
  step: {
    child: v.optional(id),
    cursor: is.count,
    at: is.moment,
    intents: v.array(INTENT),
    outcome: is.byTag("kind", {
      waiting: {
        wait: WAIT,
        state: v.object({ bytes: is.bytes, isBase: v.boolean() }),
        isCleanup: v.boolean(),
      },
      done: ending,
      failed: { ...ending, value: is.bytes },
      cancelled: ending,
    }),
    wasDelivered: v.boolean(),
    receipts: v.array(v.object({ isSuccess: v.boolean(), value: is.bytes, attempts: is.count })),
    effectIds: v.array(is.label),
  },
  cancel: { child: v.optional(id), reason: v.picklist(["requested", "deadline"]), isForced: v.boolean() },
});

/** Its interests and publications are only what `confine` needs in order to make them again. */
export function readMessage(parts: readonly { bytes: Uint8Array }[]): Message {
  const whole = new Uint8Array(parts.reduce((sum, { bytes }) => sum + bytes.length, 0));
  let offset = 0;
  for (const { bytes } of parts) {
    whole.set(bytes, offset);
    offset += bytes.length;
  }
  return is.readAs(MESSAGE, whole, "a message of an exec");
}
