import type { Wait } from "../../executor/packet.ts";
import type { Taker } from "../../outbox/outbox.ts";
import { cancelEffects, readReceipts } from "../../outbox/receipts.ts";
import { selectUnsettled } from "../../outbox/statements.ts";
import type { Position } from "../../store/continuations.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { Body } from "../body.ts";
import type { WaitHandler, WaitingFor } from "./wait-handler.ts";

type EffectsWait = Wait<"effect" | "effects">;

export const effects: WaitHandler<"effect"> & WaitHandler<"effects"> = {
  plan: (wait: EffectsWait) => ({ status: "awaiting", wakeAt: null, pending: wait.effects.length, value: null }),
  register(transaction: Transaction, waiter: Position, wait: EffectsWait, body: Body, taker: Taker): void {
    body.outbox.add(transaction, taker, waiter, wait.effects);
  },
  answer: (reader, waiter) => readReceipts(reader, waiter.head),
  interrupt: (transaction, waiter) => cancelEffects(transaction, waiter.head),
  describe(reader, waiter): WaitingFor {
    const unsettled = reader.use(selectUnsettled).all(waiter.head);
    return { kind: "effects", names: unsettled.map((effect) => effect.name) };
  },
};
