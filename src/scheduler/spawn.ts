import { appendCheckpoint, nextCheckpointKey, readCheckpointValue } from "../store/checkpoints.ts";
import { findContinuationKey, type Position, readContinuation } from "../store/continuations.ts";
import type { SqlValue } from "../store/driver.ts";
import { lastKeyOf } from "../store/operations-schema.ts";
import { sql } from "../store/sql.ts";
import type { LastKey, Transaction } from "../store/transaction.ts";
import { encodeValue, equalBytes } from "../values/encoding.ts";
import { CursorsError } from "../values/errors.ts";
import type { Body } from "./body.ts";
import { type Enqueueing, enqueue } from "./queues/entries.ts";

export interface SpawnRequest {
  id: string;
  program: number;
  args: Uint8Array | null;
  startAt: number | null;
  deadlineAt: number | null;
  /** The step that starts it, if the host does not. */
  cause?: Position;
  /** For a guest, whose cause is on another body. */
  family?: string;
  /** Whether it is to wait until it is woken. */
  isHeld?: boolean;
  /** The queue that decides when it starts. */
  entry?: Enqueueing;
  priority?: number;
  /** The worker whose end cancels it, if it is ephemeral. */
  endsWith?: number;
}

/** Outside a queue, each point of priority takes the first step ahead of what became runnable in the minute before. */
const HEAD_START_ORDERS = 60_000 * 100;

const lastKey: LastKey = sql(lastKeyOf("continuations"));

const insert = sql<SqlValue[]>(`
  INSERT INTO continuations (key, id, program, seed, family, cause, status, head, origin, ready_order, wake_at, deadline_at,
    pending, created_at, updated_at)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING`);

const tie = sql<[worker: number, continuation: number]>("INSERT INTO ephemeral_continuations VALUES (?, ?)");

/** Returns the key of the new continuation, or of the one that the same request made before. */
export function spawn(transaction: Transaction, body: Body, request: SpawnRequest): number {
  const { now, agenda } = transaction;
  const { id, program, deadlineAt, cause, entry, priority = 0 } = request;
  const isHeld = request.isHeld || entry !== undefined;
  const key = transaction.nextKey(lastKey);
  const head = nextCheckpointKey(transaction);
  const startAt = request.startAt !== null && request.startAt > now ? request.startAt : null;
  const wakeAt = isHeld ? null : startAt;
  const status = isHeld ? "awaiting" : wakeAt === null ? "runnable" : "sleeping";
  const readyOrder = status === "runnable" ? transaction.readyOrder - priority * HEAD_START_ORDERS : null;
  const identity = [key, id, program, body.host.random(), cause?.family ?? request.family ?? null, cause?.head ?? null];
  const standing = [status, head, head, readyOrder, wakeAt, deadlineAt, isHeld ? 1 : 0, now, now];
  if (transaction.use(insert).run(...identity, ...standing) === 0) return requireSameSpawn(transaction, body, request);
  if (request.endsWith !== undefined) transaction.use(tie).run(request.endsWith, key);
  if (entry !== undefined) enqueue(transaction, key, entry, priority, startAt);
  const value = request.args;
  appendCheckpoint(transaction, {
    key: head,
    continuation: key,
    cursor: 0,
    parent: null,
    kind: "start",
    state: undefined,
    isCleanup: false,
    value,
  });
  agenda.hasRunnable ||= readyOrder !== null;
  agenda.noteTimer(wakeAt);
  agenda.noteTimer(deadlineAt);
  return key;
}

/** Programs are compared by name: an edited source goes on with the continuation, which keeps its own version. */
function requireSameSpawn(transaction: Transaction, { programs }: Body, request: SpawnRequest): number {
  const existing = readContinuation(transaction, findContinuationKey(transaction, request.id) as number);
  const { name } = programs.get(existing.program);
  const args = readCheckpointValue(transaction, existing.origin);
  let difference: string;
  if (name !== programs.get(request.program).name) difference = `for the program ${JSON.stringify(name)}`;
  else if (!equalBytes(args ?? encodeValue(null), request.args ?? encodeValue(null)))
    difference = "with other arguments";
  else return existing.key;
  throw new CursorsError(
    "ID_CONFLICT",
    `the id ${JSON.stringify(request.id)} is already in use ${difference}; choose another`,
  );
}
