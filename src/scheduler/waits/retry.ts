// A continuation that is taken up again stands in a wait that was answered before. The checkpoint keeps that answer,
// with a gap for each effect that is asked for again.

import type { Receipt, Repeat } from "../../executor/packet.ts";
import { cancelEffects, readReceipts } from "../../outbox/receipts.ts";
import { selectUnsettled } from "../../outbox/statements.ts";
import { readCheckpointValue } from "../../store/checkpoints.ts";
import { wake } from "../../store/continuations.ts";
import type { Reader } from "../../store/transaction.ts";
import { decodeValue, encodePlain } from "../../values/encoding.ts";
import { runAtOnce } from "./checkpoint.ts";
import { effects } from "./effects.ts";
import type { Parking, WaitHandler, WaitingFor } from "./wait-handler.ts";

export function readRepeat(reader: Reader, checkpoint: number): Repeat {
  return decodeValue(readCheckpointValue(reader, checkpoint) as Uint8Array) as unknown as Repeat;
}

/** One with none is parked only as an item of a map. */
function hasOpenEffects(reader: Reader, checkpoint: number): boolean {
  return reader.use(selectUnsettled).get(checkpoint) !== undefined;
}

export const retry: WaitHandler<"retry"> = {
  plan({ repeat, effects: asked }): Parking {
    const value = encodePlain(repeat);
    return asked.length === 0
      ? runAtOnce({ value })
      : { status: "awaiting", wakeAt: null, pending: asked.length, value };
  },
  register: (transaction, waiter, wait, body, taker) => body.outbox.add(transaction, taker, waiter, wait.effects),
  answer(reader, { head }): Repeat {
    const repeat = readRepeat(reader, head);
    const receipts = repeat.kind === "effect" || repeat.kind === "effects" ? (repeat.answer as (Receipt | null)[]) : [];
    if (!receipts.includes(null)) return repeat;
    const fresh = readReceipts(reader, head).values();
    return { ...repeat, answer: receipts.map((receipt) => receipt ?? fresh.next().value) };
  },
  interrupt(transaction, waiter): void {
    if (!hasOpenEffects(transaction, waiter.head)) wake(transaction, waiter.key);
    else cancelEffects(transaction, waiter.head);
  },
  describe: (reader, waiter) =>
    hasOpenEffects(reader, waiter.head) ? (effects.describe?.(reader, waiter) as WaitingFor) : { kind: "turn" },
};
