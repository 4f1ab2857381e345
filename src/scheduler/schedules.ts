// A schedule fires in the transaction that moves its next time on, so it fires once however many processes watch it.

import { findContinuationKey, isFinal, readContinuation } from "../store/continuations.ts";
import type { SqlValue } from "../store/driver.ts";
import { sql } from "../store/sql.ts";
import type { Reader, Transaction } from "../store/transaction.ts";
import { messageOf } from "../values/errors.ts";
import type { Body } from "./body.ts";
import { cancel } from "./cancel.ts";
import type * as Cron from "./cron.ts";
import { limitQueue } from "./queues/queues.ts";
import { spawn } from "./spawn.ts";

export const OVERLAPS = ["skip", "allow", "queue", "cancel"] as const;
export const MISSES = ["once", "skip", "all"] as const;

/** A time that is met this late still counts as kept. */
const LATENESS_MS = 60_000;
const FIRINGS_PER_TURN = 64;
const RETRY_MS = 1000;

export interface ScheduleRow extends Cron.Timetable {
  name: string;
  program: string;
  args: Uint8Array | null;
  overlap: (typeof OVERLAPS)[number];
  missed: (typeof MISSES)[number];
  nextAt: number | null;
  lastId: string | null;
  problem: string | null;
}

const SCHEDULES = `SELECT name, cron, timezone, program, args, overlap, missed, next_at AS nextAt, last_id AS lastId, problem
  FROM schedules`;
const selectAll = sql<[], ScheduleRow>(`${SCHEDULES} ORDER BY name`);
const selectOne = sql<[name: string], ScheduleRow>(`${SCHEDULES} WHERE name = ?`);
const selectNext = sql<[], ScheduleRow & { nextAt: number }>(
  `${SCHEDULES} WHERE next_at IS NOT NULL ORDER BY next_at LIMIT 1`,
);
/** A process that sets its schedules as it starts must not forget the times that it has missed. */
const upsert = sql<SqlValue[]>(`
  INSERT INTO schedules (name, cron, timezone, program, args, overlap, missed, next_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
  ON CONFLICT (name) DO UPDATE SET (cron, timezone, program, args, overlap, missed) =
    (excluded.cron, excluded.timezone, excluded.program, excluded.args, excluded.overlap, excluded.missed),
    next_at = iif(cron = excluded.cron AND timezone = excluded.timezone, coalesce(next_at, excluded.next_at), excluded.next_at)`);
const remove = sql<[name: string]>("DELETE FROM schedules WHERE name = ?");
const moveOn = sql<[nextAt: number | null, lastId: string | null, problem: string | null, name: string]>(
  "UPDATE schedules SET next_at = ?, last_id = coalesce(?, last_id), problem = ? WHERE name = ?",
);

export function readSchedules(reader: Reader): ScheduleRow[] {
  return reader.use(selectAll).all();
}

export function findSchedule(reader: Reader, name: string): ScheduleRow | undefined {
  return reader.use(selectOne).get(name);
}

export function removeSchedule(transaction: Transaction, name: string): boolean {
  return transaction.use(remove).run(name) > 0;
}

const queueOf = (name: string): string => `schedule ${name}`;

export class Schedules {
  readonly #body: Body;
  readonly #onLoaded: () => void;
  #cron: typeof Cron | undefined;

  constructor(body: Body, onLoaded: () => void) {
    this.#body = body;
    this.#onLoaded = onLoaded;
  }

  async load(): Promise<typeof Cron> {
    this.#cron ??= await import("./cron.ts");
    return this.#cron;
  }

  /** So that a machine which is woken for one `tick` fires what is due. If that fails, `fire` tries again. */
  async loadIfNeeded(): Promise<void> {
    if (this.#body.store.use(selectNext).get() !== undefined) await this.load().catch(() => {});
  }

  store(transaction: Transaction, schedule: Omit<ScheduleRow, "lastId" | "problem">): void {
    const { name, cron, timezone, program, args, overlap, missed, nextAt } = schedule;
    this.#body.programs.find(program);
    transaction.use(upsert).get(name, cron, timezone, program, args, overlap, missed, nextAt);
    if (overlap === "queue")
      limitQueue(transaction, queueOf(name), { concurrency: 1, keyConcurrency: undefined, rate: undefined });
    transaction.agenda.scheduleAt = Number.NEGATIVE_INFINITY;
  }

  fire(transaction: Transaction): void {
    const { agenda, now } = transaction;
    if (now < agenda.scheduleAt) return;
    const cron = this.#cron;
    for (let left = FIRINGS_PER_TURN; ; left--) {
      const schedule = transaction.use(selectNext).get();
      agenda.scheduleAt = schedule?.nextAt ?? Number.POSITIVE_INFINITY;
      if (schedule === undefined || now < schedule.nextAt || left === 0) return;
      if (cron === undefined) break;
      transaction.isolate(
        [schedule],
        () => this.#fire(transaction, cron, schedule),
        // It has no more times, or its row is damaged.
        (_, thrown) => transaction.use(moveOn).get(null, null, messageOf(thrown), schedule.name),
      );
    }
    // Another process has made the body's first schedule.
    agenda.scheduleAt = now + RETRY_MS;
    this.load().then(
      () => {
        agenda.scheduleAt = Number.NEGATIVE_INFINITY;
        this.#onLoaded();
      },
      () => {},
    );
  }

  #fire(transaction: Transaction, cron: typeof Cron, schedule: ScheduleRow & { nextAt: number }): void {
    const { now } = transaction;
    const { name, missed, nextAt } = schedule;
    const following = cron.firstAfter(schedule, nextAt);
    const at = missed === "all" || following > now ? nextAt : Math.max(following, cron.lastBy(schedule, now));
    let id: string | null = null;
    let problem: string | null = null;
    transaction.isolate(
      missed === "skip" && now - at > LATENESS_MS ? [] : [schedule],
      () => {
        id = this.#start(transaction, schedule, at);
      },
      (_, thrown) => {
        problem = messageOf(thrown);
      },
    );
    transaction.use(moveOn).get(at === nextAt ? following : cron.firstAfter(schedule, at), id, problem, name);
  }

  #start(transaction: Transaction, { name, program, args, overlap, lastId }: ScheduleRow, at: number): string | null {
    const body = this.#body;
    const last = lastId === null ? undefined : findContinuationKey(transaction, lastId);
    if (last !== undefined && !isFinal(readContinuation(transaction, last).status)) {
      if (overlap === "skip") return null;
      if (overlap === "cancel") cancel(transaction, body, last, "requested", false);
    }
    const id = `${name}@${new Date(at).toISOString().replace(".000", "")}`;
    const entry = overlap === "queue" ? { queue: queueOf(name), key: undefined } : undefined;
    spawn(transaction, body, {
      id,
      program: body.programs.find(program),
      args,
      startAt: null,
      deadlineAt: null,
      entry,
    });
    return id;
  }
}
