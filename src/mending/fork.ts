import { spawn } from "../scheduler/spawn.ts";
import { readRepeat } from "../scheduler/waits/retry.ts";
import { readCheckpointValue } from "../store/checkpoints.ts";
import { readChild } from "../store/children.ts";
import { type ContinuationRow, findContinuationKey, isFinal } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import { CursorsError } from "../values/errors.ts";
import type { ValueMap } from "../values/value.ts";
import type { Context } from "./context.ts";
import { findLastStep, findResumption, type Resumption } from "./last-step.ts";
import { checkpointAt, findForkPoint, readCheckpoint, stateAt } from "./past.ts";
import { enter, planReentry, readJoinedIds } from "./reentry.ts";
import { Refusal, requireLocal, requireUsed } from "./refusal.ts";
import { programUnder, type Target } from "./target.ts";
import { requireNoCodeInTransit } from "./upgrade.ts";

export interface ForkRequest {
  id: string;
  /** The latest unless given. */
  cursor: number | undefined;
  locals: ValueMap;
  /** The program of that cursor unless given. */
  target: Target | undefined;
}

const setCause = sql<[cause: number, key: number]>(
  "UPDATE continuations SET cause = ? WHERE key = ? AND cause IS NULL",
);

/** Gives the key of the new continuation, or of the one that the same id and cursor made before. */
export function fork(
  transaction: Transaction,
  context: Context,
  source: ContinuationRow,
  request: ForkRequest,
): number {
  const { body, states } = context;
  const { id, locals, target } = request;
  requireLocal(transaction, source);
  const { at, state: stored, answer } = findStart(context, source, request.cursor);
  const existing = findContinuationKey(transaction, id);
  if (existing !== undefined) {
    if (findForkPoint(transaction, existing) === at.key) return existing;
    throw new CursorsError("ID_CONFLICT", `the id ${JSON.stringify(id)} is already in use; choose another`);
  }

  const row = { ...source, program: stored.program };
  const { wait } = planReentry(body, row, at, answer);
  const isForked = typeof readChild(transaction, row.key)?.fork === "number";
  requireChildrenOver(context, row, at.key, at.cursor);
  const state = states.open(stored);
  state.requireNoHoldings(row.id, at.cursor);
  if (target !== undefined) requireNoCodeInTransit(body, row, at, state, target);
  state.edit(locals);
  const bytes = state.save(target?.ir, locals, isForked);
  requireUsed(locals, state.used, `is in scope at cursor ${at.cursor}`);

  const program = target === undefined ? row.program : programUnder(transaction, body, row, target);
  const args = readCheckpointValue(transaction, row.origin);
  const key = spawn(transaction, body, { id, program, args, startAt: null, deadlineAt: null });
  transaction.use(setCause).run(at.key, key);
  enter(transaction, body, key, wait, { state: bytes, isCleanup: at.isCleanup });
  return key;
}

function findStart(context: Context, row: ContinuationRow, wanted: number | undefined): Resumption {
  const { store } = context.body;
  const cursor = wanted ?? row.cursor;
  if (cursor > row.cursor) throw new Refusal(`it has no cursor ${cursor}: its latest is ${row.cursor}`);
  const at = cursor === row.cursor ? readCheckpoint(store, row.head) : checkpointAt(store, row, cursor);
  if (at.kind === "retry" && readRepeat(store, at.key).isMarker) return findStart(context, row, cursor + 1);
  if (!isFinal(at.kind) && at.kind !== "ending") return { at, state: stateAt(store, row, at, cursor), answer: "asked" };
  return findResumption(store, row, findLastStep(context, row, at.key), cursor);
}

/** A fork has no children of its own. It may only be given the results of those that it was joining. */
function requireChildrenOver(context: Context, row: ContinuationRow, checkpoint: number, cursor: number): void {
  const { store, programs } = context.body;
  const awaited = new Set(readJoinedIds(store, checkpoint));
  const earlier = context.childrenOf(row).filter(({ cause }) => cause <= checkpoint);
  const running = earlier.find(
    ({ id, status, head }) => !isFinal(status) || (head > checkpoint && !(awaited.has(id) && status === "done")),
  );
  const advice = "which a fork cannot share; choose a cursor before it was started, or after it ended";
  if (running !== undefined)
    throw new Refusal(`at cursor ${cursor} it had the child ${JSON.stringify(running.id)} running, ${advice}`);
  if (earlier.length > 0 && programs.get(row.program).allow !== undefined && awaited.size > 0)
    throw new Refusal(`at cursor ${cursor} it was joining children, and its \`allow\` keeps a fork from joining them`);
}
