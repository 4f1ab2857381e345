import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";
import { cancel } from "./cancel.ts";

const untie = sql<[worker: number], { continuation: number }>(
  "DELETE FROM ephemeral_continuations WHERE worker = ? RETURNING continuation",
);

/** For a worker that has gone. Their cleanup is left to whichever machine runs next. */
export function cancelEphemeral(transaction: Transaction, body: Body, worker: number): void {
  for (const { continuation } of transaction.use(untie).all(worker)) {
    cancel(transaction, body, continuation, "requested", false);
  }
}
