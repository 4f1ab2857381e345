import { assert, replace, retract } from "../dataspace/assertions.ts";
import { endWait } from "../dataspace/interests.ts";
import { observe } from "../dataspace/observations.ts";
import { publish } from "../dataspace/tuples.ts";
import type { Intent } from "../executor/packet.ts";
import type { Position } from "../store/continuations.ts";
import { appendLog } from "../store/logs.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";
import { cancelByHandle, fork, noteJoined } from "./family.ts";
import { release } from "./release.ts";
import { waiterAt } from "./waits/space.ts";

type Apply<Kind> = (
  transaction: Transaction,
  author: Position,
  intent: Extract<Intent, { kind: Kind }>,
  body: Body,
) => void;

const APPLY: { [Kind in Intent["kind"]]: Apply<Kind> } = {
  log: (transaction, author, intent) => appendLog(transaction, author, "print", intent.message),
  fork: (transaction, author, intent, body) => fork(transaction, body, author, intent),
  cancel: (transaction, author, intent, body) => cancelByHandle(transaction, body, author, intent.id),
  joined: (transaction, author, intent, body) => noteJoined(transaction, body, author, intent.id),
  release: (transaction, author, intent, body) => release(transaction, body, author.key, intent.facets),
  publish: (transaction, author, intent) => publish(transaction, author, intent.publication),
  assert: (transaction, author, intent) => assert(transaction, author.key, author, intent.publication, intent.hold),
  // The program cannot know that an assertion lapsed and was dropped while it slept, so a replacement stands anew.
  replace(transaction, author, { publication, hold }): void {
    const isReplaced = replace(transaction, author.key, author, { ...hold, ...publication, keepsAttributes: false });
    if (!isReplaced) assert(transaction, author.key, author, publication, hold);
  },
  retract: (transaction, author, intent) => retract(transaction, author.key, intent),
  observe: (transaction, author, { interest, slot, facet }) =>
    observe(transaction, waiterAt(author, null, slot, facet), interest),
  unobserve: (transaction, author, intent) => endWait(transaction, author.key, intent.slot, false),
};

/** In the order that the program made them, and before its wait is registered, so that it sees its own writes. */
export function applyIntents(transaction: Transaction, body: Body, author: Position, intents: readonly Intent[]): void {
  for (const intent of intents) (APPLY[intent.kind] as Apply<Intent["kind"]>)(transaction, author, intent, body);
}
