import type { Delivery, StepResult } from "../executor/packet.ts";
import type { StepProgress } from "../executor/progress.ts";
import { block, isCancelling, POSITION_COLUMNS, type Position } from "../store/continuations.ts";
import { isPaused, PAUSE } from "../store/pauses.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";
import type { Success } from "./settle.ts";

/** A continuation under this worker's lease. */
export interface Task {
  readonly claim: Position;
  /** The wait's answer, if it is at hand and need not be read. */
  readonly delivery: Delivery | undefined;
  /** What came of running it ahead of its receipt. */
  begun: StepProgress | undefined;
  /** Whether it has been tried, and did not finish. */
  isLong: boolean;
  /** Whether it is back from the pool, where every thread was busy. */
  isStranded: boolean;
  /** Whether it would hold up the calling thread, or might end it. */
  needsThread: boolean;
  /** How many threads have died with it. */
  deaths: number;
}

/** A step that has run, and has yet to commit. */
export interface Step {
  readonly claim: Position;
  readonly result: StepResult;
  /** The receipt that it ran ahead of. It then has no lease. */
  readonly receipt?: Success;
}

export function newTask(claim: Position, delivery: Delivery | undefined, begun?: StepProgress): Task {
  return { claim, delivery, begun, isLong: false, isStranded: false, needsThread: false, deaths: 0 };
}

const RUNNABLE = `SELECT ${POSITION_COLUMNS} FROM continuations c LEFT JOIN checkpoints k ON k.key = c.head`;
const selectOldest = sql<[limit: number], Position>(
  `${RUNNABLE} WHERE c.ready_order IS NOT NULL ORDER BY c.ready_order LIMIT ?`,
);
const selectById = sql<[id: string], Position>(`${RUNNABLE} WHERE c.id = ? AND c.status = 'runnable'`);

const selectDescendants = sql<[family: string, limit: number], Position>(
  `${RUNNABLE} WHERE c.family = ? AND c.status = 'runnable' ORDER BY c.ready_order LIMIT ?`,
);

/** The keys are a JSON list: one statement for a batch costs half as much as one for each. */
const leaseRunnable = sql<[worker: number, keys: string]>(`
  UPDATE continuations SET status = 'leased', worker = ?, epoch = epoch + 1, ready_order = NULL
  WHERE key IN (SELECT value FROM json_each(?)) AND status = 'runnable'`);

const leaseAwaiting = sql<[worker: number, key: number, head: number]>(`
  UPDATE continuations SET status = 'leased', worker = ?, epoch = epoch + 1, pending = 0
  WHERE key = ? AND status = 'awaiting' AND head = ? AND cancel_reason IS NULL`);

const releaseOfWorker = sql<[readyOrder: number, worker: number]>(`
  UPDATE continuations SET status = 'runnable', worker = NULL, epoch = epoch + 1, ready_order = ? WHERE worker = ?`);

/** The claims of one transaction, by a worker whose heartbeat that transaction has found live. */
export class Claims {
  readonly #transaction: Transaction;
  readonly #body: Body;
  readonly #worker: number;
  readonly #take: (task: Task) => void;
  #room: number;

  /** `take` is called for each task if and when the transaction commits. */
  constructor(transaction: Transaction, body: Body, worker: number, room: number, take: (task: Task) => void) {
    this.#transaction = transaction;
    this.#body = body;
    this.#worker = worker;
    this.#room = room;
    this.#take = take;
  }

  get room(): number {
    return this.#room;
  }

  /** Leases those that have been runnable longest, and blocks those whose needs the body does not meet. */
  claimRunnable(onlyId: string | undefined): void {
    const transaction = this.#transaction;
    if (!transaction.agenda.hasRunnable || this.#room <= 0) return;
    // One row more tells whether any are left.
    const limit = this.#room + 1;
    const rows =
      onlyId === undefined ? transaction.use(selectOldest).all(limit) : this.#runnableOfFamily(onlyId, limit);
    transaction.agenda.hasRunnable = rows.length === limit;
    const keys: number[] = [];
    for (const row of rows.slice(0, this.#room)) {
      const need = unmetNeed(transaction, this.#body, row);
      if (need === undefined) {
        keys.push(row.key);
        this.#accept(newTask(leasedAt(row), undefined));
      } else {
        block(transaction, row.key, need);
      }
    }
    if (keys.length > 0) transaction.use(leaseRunnable).get(this.#worker, JSON.stringify(keys));
  }

  /**
   * Claims a continuation that this worker parked, so that it never passes through the queue. False if it should
   * queue after all: others are ahead of it, or something has happened to it since.
   */
  claimWaiter(waiter: Position, delivery: Delivery, begun: StepProgress | undefined): boolean {
    if (this.#room <= 0 || unmetNeed(this.#transaction, this.#body, waiter) !== undefined) return false;
    const claim = leaseWaiter(this.#transaction, this.#worker, waiter);
    if (claim !== undefined) this.#accept(newTask(claim, delivery, begun));
    return claim !== undefined;
  }

  #runnableOfFamily(id: string, limit: number): Position[] {
    const root = this.#transaction.use(selectById).all(id);
    return root.concat(this.#transaction.use(selectDescendants).all(id, limit - root.length));
  }

  #accept(task: Task): void {
    this.#room--;
    this.#transaction.afterCommit(() => this.#take(task));
  }
}

/** Wakes and leases in one statement, unless something has happened to the continuation since it was parked. */
export function leaseWaiter(transaction: Transaction, worker: number, waiter: Position): Position | undefined {
  return transaction.use(leaseAwaiting).run(worker, waiter.key, waiter.head) === 0 ? undefined : leasedAt(waiter);
}

/** Cleanup may run without the program's needs, since each of its effects is checked anyway. */
export function unmetNeed(transaction: Transaction, { programs, grants }: Body, at: Position): string | undefined {
  if (!isCancelling(at.cancelReason) && isPaused(transaction, at.id, at.family)) return PAUSE;
  if (at.cancelReason !== null || at.kind === "ending") return undefined;
  return programs.needsOf(at.program).find((need) => !grants.meets(need, at.family, transaction.now));
}

export function leasedAt({
  key,
  id,
  family,
  program,
  seed,
  cursor,
  head,
  kind,
  epoch,
  cancelReason,
}: Position): Position {
  return { key, id, family, program, seed, cursor, head, kind, epoch: epoch + 1, cancelReason };
}

export function releaseTasks(transaction: Transaction, worker: number): void {
  if (transaction.use(releaseOfWorker).run(transaction.readyOrder, worker) > 0) transaction.agenda.hasRunnable = true;
}
