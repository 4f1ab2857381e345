import type { Intent } from "../executor/packet.ts";
import type { Position } from "../store/continuations.ts";
import { appendLog } from "../store/logs.ts";
import type { Transaction } from "../store/transaction.ts";

type Apply<Kind> = (transaction: Transaction, author: Position, intent: Extract<Intent, { kind: Kind }>) => void;

const APPLY: { [Kind in Intent["kind"]]: Apply<Kind> } = {
  log: (transaction, author, intent) => appendLog(transaction, author, "print", intent.message),
};

/** In the order that the program made them, and before its wait is registered, so that it sees its own writes. */
export function applyIntents(transaction: Transaction, author: Position, intents: readonly Intent[]): void {
  for (const intent of intents) APPLY[intent.kind](transaction, author, intent);
}
