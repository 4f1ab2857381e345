import { releaseOwned } from "../dataspace/body-lease.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";

/** Ends what facets made in the dataspace, once their children have ended. With no `facets`, the continuation is over. */
export function release(transaction: Transaction, _body: Body, key: number, facets?: readonly number[]): void {
  releaseOwned(transaction, key, facets);
}
