import { type EffectContext, type EffectHandler, PermanentError, TRANSACT } from "../outbox/handler.ts";
import type { Value } from "../values/value.ts";
import type { Transaction } from "./application-types.ts";
import { invalid } from "./validate.ts";

/** It must be synchronous. What it returns is the receipt; if it throws, all that it did is undone. */
export type TransactionalWork<Payload = Value> = (
  payload: Payload,
  transaction: Transaction,
  context: EffectContext,
) => unknown;

/** Makes a handler whose writes commit with its receipt, and so happen exactly once. */
export function transactional<Payload = Value>(work: TransactionalWork<Payload>): EffectHandler<Payload> {
  if (typeof work !== "function") throw invalid("transactional needs a function");
  return (payload, context) => {
    const transact = (context as { [TRANSACT]?: (work: (transaction: Transaction) => unknown) => unknown })[TRANSACT];
    if (transact !== undefined) return transact.call(context, (transaction) => work(payload, transaction, context));
    throw new PermanentError(
      "a transactional handler must be on the machine's own thread, and be given the context as it came",
      {
        code: "NOT_SUPPORTED",
      },
    );
  };
}
