import type { Failure } from "../executor/packet.ts";
import { type CancelReason, type FinalStatus, requireKept, type StoredEnding } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import { explainFault } from "../store/storage-error.ts";
import type { Reader } from "../store/transaction.ts";
import { CursorsError } from "../values/errors.ts";
import type { Value } from "../values/value.ts";
import { ContinuationError } from "./continuation-error.ts";
import { decodeIfAny } from "./history.ts";
import type { Session } from "./session.ts";

/** One that was cancelled may still have returned or raised, after its last effect was delivered. */
export interface Ending {
  status: FinalStatus;
  cancelReason: CancelReason | null;
  result?: Value;
  error?: Failure;
}

const selectEnding = sql<[key: number], StoredEnding>(`
  SELECT c.status, c.cancel_reason AS cancelReason, k.value
  FROM continuations c CROSS JOIN checkpoints k ON k.key = c.head
  WHERE c.key = ? AND instr(' done failed cancelled ', c.status)`);

export function readEnding(reader: Reader, key: number): Ending | undefined {
  const row = reader.use(selectEnding).get(key);
  return row && decodeEnding(row);
}

function decodeEnding(row: StoredEnding): Ending {
  const { status, cancelReason } = row;
  const value = decodeIfAny(row.value);
  if (status === "done") return { status, cancelReason, result: value };
  if (status === "failed") return { status, cancelReason, error: value as unknown as Failure };
  return { status, cancelReason, ...(value as object | undefined) };
}

export function awaitResult(session: Session, key: number, id: string): Promise<Value> {
  const { store } = session.body;
  const promise = new Promise<Value>((resolve, reject) => {
    session.requireOpen();
    const fail = (error: unknown): void => {
      stop();
      // Closing a machine must not crash a host over a result that it had stopped waiting for.
      if (error instanceof CursorsError && error.code === "MACHINE_CLOSED") promise.catch(() => {});
      reject(error);
    };
    const notify = (known?: StoredEnding): void => {
      try {
        const ending = known === undefined ? readEnding(store, key) : decodeEnding(known);
        if (ending === undefined) return void requireKept(store, key);
        resolve(resultOf(ending, id));
        stop();
      } catch (thrown) {
        fail(explainFault(thrown, store.path));
      }
    };
    const stop = session.observers.addOfEnding(key, { notify, fail });
  });
  return promise;
}

function resultOf({ status, cancelReason, result, error }: Ending, id: string): Value {
  if (status === "done") return result ?? null;
  if (status === "failed") throw new ContinuationError("PROGRAM_FAILED", (error as Failure).message, id, error);
  const why = cancelReason === "deadline" ? ": its deadline passed" : "";
  throw new ContinuationError("CANCELLED", `the continuation ${JSON.stringify(id)} was cancelled${why}`, id, error);
}
