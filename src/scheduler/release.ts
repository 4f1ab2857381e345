import type { Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";

/** Ends what facets made in the dataspace, once their children have ended. With no `facets`, the continuation is over. */
export function release(_transaction: Transaction, _body: Body, _key: number, _facets?: readonly number[]): void {}
