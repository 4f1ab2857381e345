import type { SharedScope } from "../../dataspace/shared/scopes.ts";
import type { Body } from "../../scheduler/body.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { Problem } from "../frames.ts";
import type { Signer, Verifier } from "../seals.ts";

/** What the parts of one link share. */
export interface Surroundings {
  readonly body: Body;
  readonly id: string;
  /** The scope's key and name. */
  readonly key: number;
  readonly name: string;
  readonly offer: readonly string[];
  readonly sign: Signer;
  readonly verifier: Verifier;
  /** Resolves once the change is durable, and rejects if the connection has passed to another process. It may run twice. */
  change<Result>(apply: (transaction: Transaction, shared: SharedScope) => Result): Promise<Result>;
  noteRefusal(problem: Problem): void;
}
