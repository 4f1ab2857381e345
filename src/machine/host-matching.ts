// How a host waits for a match or observes. Each look at the database is one command, which may be run again.

import {
  claimMatch,
  endWait,
  isStillWaiting,
  readMatched,
  storeInterest,
  toMatched,
  type Waiter,
} from "../dataspace/interests.ts";
import { awaitChanges, findObservation, observe, readChanges } from "../dataspace/observations.ts";
import { isOnline } from "../dataspace/shared/scopes.ts";
import { BY_HOST, consume, publish } from "../dataspace/tuples.ts";
import type { Change, Interest, Matched, Publication } from "../executor/space-packet.ts";
import type { Transaction } from "../store/transaction.ts";
import { parseDuration } from "../values/duration.ts";
import { CursorsError } from "../values/errors.ts";
import type { HostFacet } from "./host-facet.ts";
import { type HostWait, leaseLost, ownerIn } from "./host-waits.ts";
import type { WaitOptions } from "./space-types.ts";

export interface MatchPlan<Result> {
  interest: Interest;
  /** The mail that an exchange sends. */
  request?: Publication;
  until: number | null;
  signal: AbortSignal | undefined;
  deliver(matched: Matched): Result;
  /** Whether the match stays reserved until `deliver` has succeeded. */
  isTentative: boolean;
}

export function untilOf(facet: HostFacet, timeout: WaitOptions["timeout"]): number | null {
  return timeout === undefined ? null : facet.session.body.clock.now() + parseDuration(timeout, "timeout");
}

function waiterOf(transaction: Transaction, facet: HostFacet, { slot }: HostWait, until: number | null): Waiter {
  return { owner: ownerIn(transaction), slot, facet: facet.id, head: null, until };
}

/** Ending a facet or closing a machine must not crash a host over a wait that it had stopped caring about. */
export function quietly<Result>(start: () => Promise<Result>): Promise<Result> {
  const promise: Promise<Result> = (async (): Promise<Result> => start())().catch((thrown) => {
    if (thrown instanceof CursorsError && (thrown.code === "MACHINE_CLOSED" || thrown.code === "FACET_ENDED")) {
      promise.catch(() => {});
    }
    throw thrown;
  });
  return promise;
}

export async function awaitMatch<Result>(
  facet: HostFacet,
  plan: MatchPlan<Result>,
): Promise<Awaited<Result> | undefined> {
  const { session } = facet;
  const wait = facet.openWait(plan.signal);
  const { call } = session;
  const [recordLook, recordEnd] = [call?.nextStep(), call?.nextStep()];
  // The last look of an earlier try may have consumed something, and whatever has happened since went unheard.
  let mustLook = call?.isRepeat === true;
  if (mustLook) wait.notify();
  let isStored = false;
  try {
    for (; ; mustLook = false) {
      if (wait.interruption !== undefined && !mustLook) throw wait.interruption.reason;
      const found = await session.change((transaction) => look(transaction, facet, wait, plan, isStored), recordLook);
      isStored = found === "waiting" || (found !== "timeout" && plan.isTentative);
      if (found === "timeout") return undefined;
      if (found === "waiting") {
        await wait.news();
        continue;
      }
      if (!isStored) return await plan.deliver(found);
      const [result, wasHeld] = await session.changeAfter(
        () => plan.deliver(found),
        (transaction) => endWait(transaction, ownerIn(transaction), wait.slot, true),
        recordEnd,
      );
      if (!wasHeld) throw leaseLost("the match was put back before its callback had finished");
      return result;
    }
  } catch (thrown) {
    if (isStored) await session.hostWaits.abandon(wait.slot);
    throw thrown;
  } finally {
    wait.close();
  }
}

/** Stores the wait, or reads what has become of it. */
export function look(
  transaction: Transaction,
  facet: HostFacet,
  wait: HostWait,
  { interest, request, until, isTentative }: Omit<MatchPlan<unknown>, "signal" | "deliver">,
  wasStored: boolean,
): Matched | "waiting" | "timeout" {
  if (wasStored) {
    const owner = ownerIn(transaction);
    const matched = readMatched(transaction, owner, wait.slot);
    if (matched !== undefined && isTentative) return matched;
    if (matched === undefined && isStillWaiting(transaction, owner, wait.slot)) return "waiting";
    // With no row, the worker was taken for dead and must ask again.
    if (endWait(transaction, owner, wait.slot, true)) return matched ?? "timeout";
    if (request !== undefined) throw leaseLost("the request was withdrawn");
  }
  const entry = claimMatch(transaction, interest);
  if (entry !== undefined) {
    if (isTentative)
      storeInterest(transaction, waiterOf(transaction, facet, wait, null), interest, { matched: entry.key });
    else consume(transaction, entry.key, null);
    return toMatched(transaction, 0, interest, entry);
  }
  const sent = request && publish(transaction, BY_HOST, request);
  if (until !== null && until <= transaction.now && !isOnline(transaction, interest.scope)) return "timeout";
  storeInterest(transaction, waiterOf(transaction, facet, wait, until), interest, { request: sent });
  return "waiting";
}

/** The observation begins now, not at the first `next`, so nothing that happens between them is missed. */
export function observeChanges<Item>(
  facet: HostFacet,
  interest: Interest,
  { timeout, signal }: WaitOptions,
  show: (change: Change) => Item,
): AsyncIterableIterator<Item> {
  const { session } = facet;
  const { call } = session;
  const timeoutMs = timeout === undefined ? undefined : parseDuration(timeout, "timeout");
  const wait = facet.openWait(signal);
  const begun = (async (): Promise<number> =>
    session.change((transaction) => observe(transaction, waiterOf(transaction, facet, wait, null), interest)))();
  // The first `next` reports it.
  begun.catch(() => wait.close());
  let ending: Promise<void> | undefined;

  function end(): Promise<void> {
    ending ??= session.hostWaits.abandon(wait.slot).then(() => wait.close());
    wait.interrupt(undefined);
    return ending;
  }

  function readAfter(sequence: number): Change[] {
    const { store } = session.body;
    return session.read(() => {
      const key = findObservation(store, -(session.scheduler.worker?.key ?? 0), wait.slot);
      return key === undefined ? [] : readChanges(store, key, sequence);
    });
  }

  /** Gives no changes if the time runs out or the observation is ended. */
  async function awaitBatch(after: number): Promise<Change[]> {
    const until = untilOf(facet, timeoutMs);
    while (wait.interruption === undefined) {
      const state = await session.change((transaction) =>
        awaitChanges(transaction, waiterOf(transaction, facet, wait, until), after),
      );
      // An earlier try ended it, and the client did not hear.
      if (state === "ended" && call?.isRepeat) break;
      if (state === "ended" && wait.interruption === undefined) throw leaseLost("the observation has missed changes");
      const isOver = (): boolean => until !== null && until <= session.body.clock.now();
      if (state === "asking" || (state === "waiting" && !isOver())) await wait.news();
      const changes = wait.interruption === undefined ? readAfter(after) : [];
      if (changes.length > 0 || (state !== "asking" && isOver())) return changes;
    }
    return [];
  }

  async function* items(): AsyncGenerator<Item> {
    try {
      await begun;
      for (
        let changes = await awaitBatch((call?.position as number | undefined) ?? 0);
        changes.length > 0;
        changes = await awaitBatch(changes[changes.length - 1].sequence)
      ) {
        for (const change of changes) {
          if (wait.interruption !== undefined) break;
          if (call !== undefined) call.position = change.sequence;
          yield show(change);
        }
      }
      if (session.isClosing && wait.interruption?.reason instanceof CursorsError) throw wait.interruption.reason;
    } finally {
      await end();
    }
  }

  // An observation that nobody is reading must still end, or its queue would grow for ever.
  wait.onInterrupt = end;
  const generator = items();
  const finish = generator.return.bind(generator);
  generator.return = (value) => end().then(() => finish(value));
  if (signal?.aborted) void end();
  return generator;
}
