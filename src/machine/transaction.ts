import { encodeWithin } from "../executor/encode-within.ts";
import type { Attempt } from "../outbox/attempts.ts";
import { PermanentError } from "../outbox/handler.ts";
import { recordSuccess } from "../outbox/receipts.ts";
import { selectHeld } from "../outbox/statements.ts";
import { countOff } from "../store/continuations.ts";
import type { Transaction as StoreTransaction } from "../store/transaction.ts";
import type { ApplicationConnection, ApplicationSql } from "../tables/application-sql.ts";
import { type Courier, withCapture } from "../tables/capture.ts";
import { packParcel } from "../tables/parcel.ts";
import { CursorsError, messageOf } from "../values/errors.ts";
import { canonical } from "../values/value.ts";
import type { Transaction } from "./application-types.ts";
import { ContinuationHandle } from "./handle.ts";
import { prepareSend } from "./publishing.ts";
import type { Session } from "./session.ts";
import type { Spawned } from "./spawning.ts";
import { callsOf, type Job } from "./transaction-calls.ts";
import { readStep } from "./transaction-steps.ts";
import { invalid } from "./validate.ts";

type Work = (transaction: Transaction) => unknown;

/** Keeps what the caller threw, which may be an error of another database, from passing for a fault of this one. */
class Thrown extends Error {}

export async function runTransaction(
  session: Session,
  connection: ApplicationConnection,
  work: unknown,
): Promise<unknown> {
  const commit = <Result>(job: Job<Result>): Promise<Result> =>
    session.change((transaction) => runJob(session, connection, transaction, job));

  if (typeof work === "function")
    return commit((application) => callWork(session, application, work as Work)).catch(rethrow);
  if (!Array.isArray(work)) {
    throw invalid(
      "transaction needs a list of steps, or a function if the machine is on this thread and not behind a port",
    );
  }
  const calls = callsOf(session);
  const steps = Array.from(work, (step, index) => readStep(calls, step, index));
  // A repeated call is given the stored results, so they are plain data until the commit is over.
  const results = await commit((application) => steps.map(({ job }) => job(application) ?? null));
  return results.map((result, index) =>
    steps[index].name === "spawn" ? new ContinuationHandle(session, ...(result as Spawned)) : (result ?? undefined),
  );
}

/** The work of a transactional handler. An attempt that has timed out, or passed to another worker, does none of it. */
export function runAttempt(
  session: Session,
  connection: ApplicationConnection,
  attempt: Attempt,
  work: Work,
): Promise<void> {
  const { key, worker, attempts, effect } = attempt;
  const change = (transaction: StoreTransaction): void => {
    const held = transaction.use(selectHeld).get(key, worker, attempts);
    if (held === undefined) return;
    if (held.isCancelled) throw new PermanentError("the continuation was cancelled", { code: "CANCELLED" });
    const answer = runJob(session, connection, transaction, (application) => callWork(session, application, work));
    let value: Uint8Array;
    try {
      value = encodeWithin(canonical(answer, "result"), session.body.limits.valueBytes, "the result");
    } catch (thrown) {
      throw new PermanentError(`what its handler gave cannot be stored: ${messageOf(thrown)}`, {
        code: "INVALID_RESULT",
      });
    }
    recordSuccess(transaction, attempt, value);
    countOff(transaction, effect.continuation, effect.checkpoint);
  };
  return session.submit(change).catch((thrown) => {
    // It would be as wrong the next time.
    if (thrown instanceof CursorsError && thrown.code === "INVALID_ARGUMENT")
      throw new PermanentError(thrown.message, { code: thrown.code });
    rethrow(thrown);
  });
}

function runJob<Result>(
  session: Session,
  connection: ApplicationConnection,
  transaction: StoreTransaction,
  job: Job<Result>,
): Result {
  transaction.isolateFromHere();
  return withCapture(connection, transaction, courierOf(session, transaction), job);
}

function rethrow(thrown: unknown): never {
  throw thrown instanceof Thrown ? thrown.cause : thrown;
}

function callWork(session: Session, application: ApplicationSql, work: Work): unknown {
  const calls = callsOf(session);
  let isOver = false;
  function perform<Result>(job: Job<Result>): Result {
    if (isOver) throw new CursorsError("TRANSACTION_ENDED", "a transaction works only until its function returns");
    return job(application);
  }

  let result: unknown;
  try {
    result = work({
      run: (sql, parameters) => perform(calls.run(sql, parameters)),
      get: (sql, parameters) => perform(calls.get(sql, parameters)) as never,
      all: (sql, parameters) => perform(calls.all(sql, parameters)) as never,
      exec: (sql) => perform(calls.exec(sql)),
      spawn: (program, args, options) =>
        new ContinuationHandle(session, ...perform(calls.spawn(program, args, options))),
      out: (...given) => perform(calls.out(...given)),
      send: (...given) => perform(calls.send(...given)),
    });
  } catch (cause) {
    application.requireSound();
    throw new Thrown("the function of a transaction threw", { cause });
  } finally {
    isOver = true;
  }
  if (typeof (result as PromiseLike<unknown> | undefined)?.then !== "function") return result;
  // It will fail at its next call, and this error says why.
  Promise.resolve(result).catch(() => {});
  throw invalid("the function of a transaction must be synchronous, but it returned a promise; nothing was committed");
}

function courierOf(session: Session, transaction: StoreTransaction): Courier {
  return {
    drawNonce: session.body.host.random,
    send(scope, address, parcel): void {
      try {
        prepareSend(session, address, packParcel(parcel), { scope })(transaction);
      } catch (thrown) {
        if (!(thrown instanceof CursorsError) || thrown.code !== "LIMIT_EXCEEDED") throw thrown;
        const names = parcel.tables.map(({ name }) => name).join(", ");
        const problem = `the changes to ${names} are too large to send, so nothing was committed; make them in smaller transactions`;
        throw new CursorsError(thrown.code, `${problem}: ${messageOf(thrown)}`);
      }
    },
  };
}
