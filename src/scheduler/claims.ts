import type { Delivery } from "../executor/packet.ts";
import { block, POSITION_COLUMNS, type Position } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Body } from "./body.ts";

/** A continuation under this worker's lease. */
export interface Task {
  readonly claim: Position;
  /** The wait's answer, if it is at hand and need not be read. */
  readonly delivery: Delivery | undefined;
}

const RUNNABLE = `SELECT ${POSITION_COLUMNS} FROM continuations c LEFT JOIN checkpoints k ON k.key = c.head`;
const selectOldest = sql<[limit: number], Position>(
  `${RUNNABLE} WHERE c.ready_order IS NOT NULL ORDER BY c.ready_order LIMIT ?`,
);
const selectById = sql<[id: string], Position>(`${RUNNABLE} WHERE c.id = ? AND c.status = 'runnable'`);

const selectDescendants = sql<[family: string, limit: number], Position>(
  `${RUNNABLE} WHERE c.family = ? AND c.status = 'runnable' ORDER BY c.ready_order LIMIT ?`,
);

const leaseRunnable = sql<[worker: number, key: number]>(`
  UPDATE continuations SET status = 'leased', worker = ?, epoch = epoch + 1, ready_order = NULL
  WHERE key = ? AND status = 'runnable'`);

const leaseAwaiting = sql<[worker: number, key: number, epoch: number]>(`
  UPDATE continuations SET status = 'leased', worker = ?, epoch = epoch + 1, pending = 0
  WHERE key = ? AND status = 'awaiting' AND epoch = ? AND cancel_reason IS NULL`);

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

  /** Leases those that have been runnable longest, and blocks those whose needs the body does not meet. */
  claimRunnable(onlyId: string | undefined): void {
    const transaction = this.#transaction;
    if (!transaction.agenda.hasRunnable || this.#room <= 0) return;
    const rows = onlyId === undefined ? transaction.use(selectOldest).all(this.#room) : this.#runnableOfFamily(onlyId);
    transaction.agenda.hasRunnable = rows.length === this.#room;
    for (const row of rows) {
      const need = this.#unmetNeed(row);
      if (need !== undefined) block(transaction, row.key, need);
      else if (transaction.use(leaseRunnable).run(this.#worker, row.key) === 1) this.#accept(row, undefined);
    }
  }

  /**
   * Wakes and claims in one statement a continuation that this worker parked, so that it never passes through the
   * queue. False if it should queue after all: others are ahead of it, or something has happened to it since.
   */
  claimWaiter(waiter: Position, delivery: Delivery): boolean {
    if (this.#room <= 0 || this.#unmetNeed(waiter) !== undefined) return false;
    if (this.#transaction.use(leaseAwaiting).run(this.#worker, waiter.key, waiter.epoch) === 0) return false;
    this.#accept(waiter, delivery);
    return true;
  }

  #runnableOfFamily(id: string): Position[] {
    const root = this.#transaction.use(selectById).all(id);
    return root.concat(this.#transaction.use(selectDescendants).all(id, this.#room - root.length));
  }

  /** Cleanup may run without the program's needs, since each of its effects is checked anyway. */
  #unmetNeed({ program, family, kind, cancelReason }: Position): string | undefined {
    if (cancelReason !== null || kind === "ending") return undefined;
    const { programs, grants } = this.#body;
    return programs.needsOf(program).find((need) => !grants.meets(need, family, this.#transaction.now));
  }

  #accept(
    { key, id, family, program, seed, cursor, head, kind, epoch, cancelReason }: Position,
    delivery: Delivery | undefined,
  ): void {
    this.#room--;
    const task = {
      claim: { key, id, family, program, seed, cursor, head, kind, epoch: epoch + 1, cancelReason },
      delivery,
    };
    this.#transaction.afterCommit(() => this.#take(task));
  }
}

export function releaseTasks(transaction: Transaction, worker: number): void {
  if (transaction.use(releaseOfWorker).run(transaction.readyOrder, worker) > 0) transaction.agenda.hasRunnable = true;
}
