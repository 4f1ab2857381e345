import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";

const bringForward = sql<[now: number]>("UPDATE effects SET due_at = ?1 WHERE due_at > ?1");

/** Ends every backoff, for when the cause of the failures is known to have passed. Gives how many there were. */
export function retryNow(transaction: Transaction): number {
  transaction.agenda.noteEffect(transaction.now);
  return transaction.use(bringForward).run(transaction.now);
}
