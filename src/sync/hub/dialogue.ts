// What a hub does with each frame of an admitted body. Each function that may refuse does so before it writes.

import { mayWrite } from "../../dataspace/shared/records.ts";
import { CursorsError } from "../../values/errors.ts";
import { malformed } from "../checks.ts";
import type { Hello, Resume, Send, Welcome } from "../frames.ts";
import { SEND_WINDOW_FRAMES } from "../limits.ts";
import { describeNothing } from "../ranges.ts";
import { applyBatch, type CheckedBatch, earlierReceipt, isRepeat } from "./batches.ts";
import type { Member } from "./member.ts";
import { chainEndOf, findMember, readRefusals } from "./members.ts";
import { readAsk } from "./patterns.ts";
import type { Scope } from "./scope.ts";

/** An answered ask no longer counts as one, so the answers that wait for a body need a bound of their own. */
const BACKLOG_PER_ASK = 4;
/** Room for a window of changes, which wait in the same queue. */
const LEAST_BACKLOG = 2 ** 14;

/** Takes the checks that may refuse a frame, and gives what then applies it. */
export type Plan = () => void;

export function welcome(scope: Scope, member: Member, hello: Hello): Welcome {
  const { tables, journal, leases } = scope;
  const row = findMember(tables, member.body);
  member.key = row?.key;
  scope.add(member);
  if (row !== undefined) leases.noteComing(row.key, row.leftAt);
  const { sequence, head } = chainEndOf(tables, member);
  return {
    type: "welcome",
    hub: scope.id,
    rights: member.claims.rights,
    sequence,
    head,
    refusals: readRefusals(tables, member, hello.sequence, sequence),
    marks: [journal.horizon, journal.head],
    isForked: hello.mark !== undefined && journal.isForkedFrom(hello.mark),
    execLeaseMs: scope.limits.execLeaseMs,
  };
}

export function planResume(scope: Scope, member: Member, frame: Resume): Plan {
  const { asks, views, jobs, journal } = scope;
  const { mark, ranges = [], isGapless } = frame;
  if (member.hasResumed) return () => {};
  if (frame.observes.some(({ mode }) => mode !== "observe")) throw malformed("a frame", "it resumes a wait");
  const observes = frame.observes.map((ask) => ({ asking: readAsk(ask), isKnown: ask.isKnown }));
  return () => {
    member.hasResumed = true;
    member.mark = mark ?? -1;
    const unknown = observes.flatMap(({ asking, isKnown }) => {
      const ask = asks.admit(member, asking);
      return ask === undefined || isKnown ? [] : [ask];
    });
    // Comparing ranges reads the whole scope. A newcomer has published nothing, and its observations bring their own matches.
    const isNewcomer = member.key === undefined && !observes.some(({ isKnown }) => isKnown) && describeNothing(ranges);
    if (mark === undefined && !isNewcomer) member.tell(views.reconcile(member, ranges));
    views.replay(member, mark ?? journal.head, isGapless);
    for (const ask of unknown) asks.answer(ask);
    for (const [job, line] of frame.placed) jobs.follow(member, job, line);
    member.tell({ type: "caughtUp" });
  };
}

export function planSend(
  scope: Scope,
  member: Member,
  frame: Send,
  batch: CheckedBatch | undefined,
  bytes: number,
): Plan {
  const { asks, space, jobs, limits, now } = scope;
  const { number, holding, offer, unasks } = frame;
  const isNew = number > member.lastFrame;
  if (!member.hasResumed || number > member.lastFrame + 1) throw malformed("a frame", "one before it is missing");
  member.requireWithinRate(SEND_WINDOW_FRAMES, now);
  if (frame.asks.length > 0 && member.feed.backlog > BACKLOG_PER_ASK * limits.asksPerBody + LEAST_BACKLOG)
    throw new CursorsError("FELL_BEHIND", "the body goes on asking, and does not read the answers");
  const isOld = batch !== undefined && isRepeat(scope, member, batch);
  const asked = isNew ? frame.asks.map(readAsk) : [];
  return () => {
    member.charge(1 + (batch?.records.length ?? 0) + asked.length, bytes, limits, now);
    const refusals = batch && (isOld ? earlierReceipt(scope, member, batch) : applyBatch(scope, member, batch, frame));
    if (isNew) {
      member.lastFrame = number;
      if (frame.isLeaving) {
        asks.forgetAll(member);
        member.offer = undefined;
      }
      asks.withdraw(member, unasks);
      if (holding !== undefined) {
        // A reader cannot send its journal, which may say that it took what it no longer holds; nor can it run a job.
        const isWriter = mayWrite(member.claims.rights);
        if (isWriter && member.key !== undefined) space.releaseAllBut(member.key, new Set(holding.turns));
        jobs.reconcile(member, isWriter ? holding.jobs : []);
      }
      if (offer !== undefined) jobs.offer(member, offer);
    }
    for (const asking of asked) {
      const ask = asks.admit(member, asking);
      if (ask !== undefined) asks.answer(ask);
    }
    member.tell({ type: "receipt", number, refusals: refusals ?? [], pauseMs: member.pauseMs(now) });
  };
}
