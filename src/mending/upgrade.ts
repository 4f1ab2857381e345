import type { Body } from "../scheduler/body.ts";
import { findPlacement } from "../scheduler/exec/placements.ts";
import { readRepeat } from "../scheduler/waits/retry.ts";
import { readChild, readChildArguments } from "../store/children.ts";
import { type ContinuationRow, isFinal } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import type { ValueMap } from "../values/value.ts";
import type { Context } from "./context.ts";
import { findLastStep } from "./last-step.ts";
import { type PastCheckpoint, readCheckpoint, stateAt } from "./past.ts";
import { planReentry, readJoinedIds, readPastEffects } from "./reentry.ts";
import { attempt, Refusal, requireLocal } from "./refusal.ts";
import { findEarlierWait, wouldAskTheSame } from "./rewind.ts";
import type { OpenState } from "./states.ts";
import { allowUnder, programUnder, type Target } from "./target.ts";

export interface UpgradePlan {
  state: Uint8Array;
  /** The checkpoint in whose wait that state stands. */
  at: number;
  /** The names among the given locals that it needed. */
  used: ReadonlySet<string>;
}

const selectParcel = sql<[id: string, hash: string], { parcel: Uint8Array }>(`
  SELECT h.result AS parcel FROM continuations c CROSS JOIN children h ON h.child = c.key
  WHERE c.id = ? AND c.status = 'done' AND h.result IS NOT NULL AND (SELECT hash FROM programs WHERE key = c.program) <> ?`);

const recordUpgrade = sql<[resumes: number | null, now: number, program: number, key: number]>(`
  INSERT INTO upgrades (continuation, cursor, checkpoint, resumes, at, from_program, to_program, was_base, old_state)
  SELECT c.key, c.cursor + 1, c.head, ?, ?, c.program, ?, k.is_base, k.state
  FROM continuations c CROSS JOIN checkpoints k ON k.key = c.head WHERE c.key = ?`);
const replaceState = sql<[state: Uint8Array, key: number]>(
  "UPDATE checkpoints SET state = ?, is_base = 1 WHERE key = ?",
);
const changeProgram = sql<[program: number, now: number, key: number, cursor: number]>(
  "UPDATE continuations SET program = ?, cursor = cursor + 1, updated_at = ? WHERE key = ? AND cursor = ?",
);
/** A step under way is of the old program, and a need that blocked it may be one no more. */
const requeue = sql<[readyOrder: number, key: number, oldNeeds: string]>(`
  UPDATE continuations SET status = 'runnable', worker = NULL, blocked_on = NULL, epoch = epoch + 1, ready_order = ?
  WHERE key = ? AND (status = 'leased'
    OR status = 'blocked' AND pending = 0 AND blocked_on IN (SELECT value FROM json_each(?)))`);

export function isUpToDate(body: Body, row: ContinuationRow, target: Target): boolean {
  const { hash, name, allow } = body.programs.get(row.program);
  const sorted = (list: readonly string[] | undefined): string | undefined => list?.toSorted().join();
  return hash === target.hash && name === target.name && sorted(allow) === sorted(allowUnder(body, row, target));
}

/** Writes nothing, and throws if the continuation cannot be moved with certainty. */
export function planUpgrade(context: Context, row: ContinuationRow, target: Target, locals: ValueMap): UpgradePlan {
  const { body } = context;
  const { store } = body;
  requireLocal(store, row);
  if (row.cursor === 0 && row.id !== row.family && findPlacement(store, row.key) !== undefined)
    throw new Refusal("`exec` is looking for another body to run it");
  if (row.kind === "ending") throw new Refusal("its program is over, and it waits only for its children to end");
  const planAt = (at: PastCheckpoint, isRewound = false): UpgradePlan => {
    const state = context.states.open(stateAt(store, row, at));
    if (isRewound) state.requireNoHoldings(row.id, at.cursor);
    requireNoCodeInTransit(body, row, at, state, target);
    const isForked = row.id !== row.family && typeof readChild(store, row.key)?.fork === "number";
    return { state: state.save(target.ir, locals, isForked), at: at.key, used: state.used };
  };
  if (!isFinal(row.status)) return planAt(readCheckpoint(store, row.head));

  const last = findLastStep(context, row);
  const earlier = findEarlierWait(context, row, last);
  const rewound = earlier && attempt(() => ({ ...planAt(earlier, true), ...planReentry(body, row, earlier, "kept") }));
  if (rewound === undefined || rewound.wait.kind !== "retry") return planAt(last.from);
  const inPlace = attempt(() => planAt(last.from));
  const program = { ir: target.ir, allow: allowUnder(body, row, target) };
  const start = { state: rewound.state, wait: rewound.wait };
  return inPlace && wouldAskTheSame(body, row, program, start, readPastEffects(store, last.from.key))
    ? inPlace
    : rewound;
}

export function applyUpgrade(
  transaction: Transaction,
  { body }: Context,
  row: ContinuationRow,
  target: Target,
  plan: UpgradePlan,
): void {
  const { now } = transaction;
  const program = programUnder(transaction, body, row, target);
  transaction.use(recordUpgrade).run(plan.at === row.head ? null : plan.at, now, program, row.key);
  transaction.use(replaceState).run(plan.state, row.head);
  transaction.use(changeProgram).run(program, now, row.key, row.cursor);
  transaction.touched.push(row.key);
  if (row.status !== "leased" && row.status !== "blocked") return;
  transaction.use(requeue).run(transaction.readyOrder, row.key, JSON.stringify(body.programs.needsOf(row.program)));
  transaction.agenda.hasRunnable = true;
}

/** Arguments and results that have yet to be unpacked are no part of the state, and keep the old functions' numbers. */
export function requireNoCodeInTransit(
  { store }: Body,
  row: ContinuationRow,
  at: PastCheckpoint,
  state: OpenState,
  target: Target,
): void {
  const isUnstarted = (at.kind === "retry" ? readRepeat(store, at.key).kind : at.kind) === "start";
  const args = isUnstarted ? readChildArguments(store, row.key) : undefined;
  if (args && state.holdsCode(args)) throw new Refusal("it has yet to start, and its arguments hold a function");
  for (const id of [...state.joinableIds, ...readJoinedIds(store, at.key)]) {
    const parcel = store.use(selectParcel).get(id, target.hash)?.parcel;
    if (parcel !== undefined && state.holdsCode(parcel))
      throw new Refusal(`it can still join ${JSON.stringify(id)}, whose result holds a function of the old source`);
  }
}
