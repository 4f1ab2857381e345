// A client's worker outlives the thread that ran it. Its assertions, waits and grants stay as they are, and so do the
// effects whose handlers the client runs. Only what was running on that thread is lost.

import { BUILT_IN_EFFECTS } from "../executor/capabilities.ts";
import { releaseEffects } from "../outbox/receipts.ts";
import { releaseTasks } from "../scheduler/claims.ts";
import { readPeers } from "../scheduler/peers.ts";
import type { Transaction } from "../store/transaction.ts";

/** Must come before a machine is opened again for any client that `isServed` denies. */
export function releaseUnserved(transaction: Transaction, isServed: (client: string) => boolean): void {
  for (const { key, token } of readPeers(transaction, "")) {
    if (isServed(token)) continue;
    releaseTasks(transaction, key);
    releaseEffects(transaction, key, ({ name }) => BUILT_IN_EFFECTS.has(name));
  }
}
