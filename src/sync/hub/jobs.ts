// A job has one runner at a time. Giving it to another raises its epoch, and whatever the earlier runner sends is then
// refused. A runner that has gone silent keeps the job until another can take it, so it loses nothing if it returns.

import type { Fence, Log, Place } from "../../dataspace/shared/records.ts";
import { type Offer, whyUnfit } from "../../scheduler/exec/adverts.ts";
import type { SqlValue } from "../../store/driver.ts";
import { sql } from "../../store/sql.ts";
import type { Problem, Signed } from "../frames.ts";
import { LEAST_SILENCE_MS } from "../limits.ts";
import { appendLine, dropLog, lengthOf, linesForRunner, tellOrigin } from "./job-logs.ts";
import type { Member } from "./member.ts";
import { keyOf, readMember } from "./members.ts";
import type { Scope } from "./scope.ts";

export const FENCED: Problem = { code: "FENCED", message: "the exec has ended, or another body has taken it over" };

interface Job {
  key: number;
  name: string;
  origin: string;
  abi: string;
  /** As JSON. */
  needs: string;
  wanted: string | null;
  runner: number | null;
  epoch: number;
  isBegun: number;
  isDone: number;
  cancelIndex: number | null;
}

const JOBS = `SELECT key, name, origin, abi, needs, wanted, runner, epoch, is_begun AS isBegun, is_done AS isDone,
  cancel_index AS cancelIndex FROM hub_jobs`;
const selectByName = sql<[name: string], Job>(`${JOBS} WHERE name = ?`);
const selectOfRunner = sql<[runner: number | null], Job>(`${JOBS} WHERE is_done = 0 AND runner IS ? ORDER BY key`);
const selectNextRunner = sql<[after: number], { runner: number }>(
  "SELECT runner FROM hub_jobs WHERE is_done = 0 AND runner > ? ORDER BY runner LIMIT 1",
);
const insert = sql<SqlValue[]>(`
  INSERT INTO hub_jobs (name, origin, abi, needs, wanted, epoch, is_begun, is_done) VALUES (?, ?, ?, ?, ?, 0, 0, 0)`);
const setRunner = sql<[runner: number | null, key: number]>(
  "UPDATE hub_jobs SET runner = ?, epoch = epoch + 1 WHERE key = ?",
);
const markBegun = sql<[key: number]>("UPDATE hub_jobs SET is_begun = 1 WHERE key = ?");
const markDone = sql<[key: number]>("UPDATE hub_jobs SET is_done = 1 WHERE key = ?");
const markCancelled = sql<[index: number, key: number]>("UPDATE hub_jobs SET cancel_index = ? WHERE key = ?");
const remove = sql<[key: number]>("DELETE FROM hub_jobs WHERE key = ?");

export class Jobs {
  readonly #scope: Scope;
  /** The runners that have been silent for longer than their lease. */
  readonly #silent = new Set<number>();
  /** The bodies that might have been given a job, had they not been silent. */
  readonly #passedOver = new Set<Member>();
  /** Those whose start has yet to be appended, in the batch that placed them. */
  readonly #starting = new Set<string>();

  constructor(scope: Scope) {
    this.#scope = scope;
    const next = scope.tables.use(selectNextRunner);
    for (let row = next.get(0); row !== undefined; row = next.get(row.runner))
      scope.leases.note(row.runner, scope.limits.execLeaseMs);
  }

  place(origin: Member, { job: name, abi, needs, body }: Place): void {
    if (this.#find(name) !== undefined) {
      this.follow(origin, name, 0);
      return;
    }
    this.#scope.tables.use(insert).get(name, origin.body, abi, JSON.stringify(needs), body ?? null);
    this.#starting.add(name);
  }

  append(member: Member, { fence, ends }: Log, signed: Signed): Problem | undefined {
    const { tables } = this.#scope;
    const [name, epoch] = fence;
    if (epoch === 0) {
      if (!this.#starting.has(name)) return undefined;
      const job = this.#find(name) as Job;
      const index = appendLine(this.#scope, job.key, signed);
      if (ends === "nothing") return undefined;
      this.#starting.delete(name);
      member.following.set(job.key, { line: index + 1, isQueued: false });
      this.#assign(job);
      return undefined;
    }
    const job = this.#runBy(member, fence);
    if (job === undefined) return FENCED;
    appendLine(this.#scope, job.key, signed);
    if (!job.isBegun) tables.use(markBegun).get(job.key);
    if (ends === "job") {
      tables.use(markDone).get(job.key);
      member.load--;
    }
    tellOrigin(this.#scope, job, this.#scope.memberOf(job.origin));
    return undefined;
  }

  holds(member: Member, fence: Fence): boolean {
    return this.#runBy(member, fence) !== undefined;
  }

  decline(member: Member, fence: Fence, reason: string): void {
    const job = this.#runBy(member, fence);
    if (job === undefined) return;
    member.declined.set(job.key, reason);
    this.#assign(this.#takeBack(job));
  }

  cancel(name: string, signed: Signed): void {
    const { tables } = this.#scope;
    const job = this.#find(name);
    if (job === undefined || job.isDone || job.cancelIndex !== null) return;
    job.cancelIndex = appendLine(this.#scope, job.key, signed);
    tables.use(markCancelled).get(job.cancelIndex, job.key);
    this.#passOnCancel(job);
    this.#report(job);
  }

  forget(origin: Member, name: string): void {
    const job = this.#find(name);
    if (job === undefined) return;
    if (!job.isDone) this.#fence(job);
    origin.following.delete(job.key);
    for (const member of this.#scope.members()) member.declined.delete(job.key);
    dropLog(this.#scope.tables, job.key);
    this.#scope.tables.use(remove).get(job.key);
  }

  follow(origin: Member, name: string, line: number): void {
    const job = this.#find(name);
    if (job?.origin !== origin.body) {
      origin.tell({ type: "lost", job: name });
      return;
    }
    origin.following.set(job.key, { line, isQueued: false });
    tellOrigin(this.#scope, job, origin);
    this.#report(job);
  }

  /** Compares the jobs that a body has with those that it was given. */
  reconcile(member: Member, fences: readonly Fence[]): void {
    const running = new Set<string>();
    for (const fence of fences) {
      if (this.holds(member, fence)) running.add(fence[0]);
      else member.tell({ type: "fenced", fence });
    }
    member.load = running.size;
    if (member.key === undefined) return;
    for (const job of this.#scope.tables.use(selectOfRunner).all(member.key)) {
      if (running.has(job.name)) {
        this.#passOnCancel(job);
      } else {
        member.load++;
        this.#assign(this.#takeBack(job));
      }
    }
  }

  /** A new offer may suit what the member declined before. */
  offer(member: Member, offer: Offer): void {
    member.offer = offer.capabilities.length > 0 && member.may("exec") ? offer : undefined;
    member.declined.clear();
    if (member.offer !== undefined) this.#assignWaiting();
  }

  /** Gives the lease that the member's jobs have yet to lose, or infinity. */
  lapse(member: number, silentMs: number): number {
    const { tables, limits } = this.#scope;
    const jobs = this.#silent.has(member) ? [] : tables.use(selectOfRunner).all(member);
    if (jobs.length > 0 && silentMs < limits.execLeaseMs) return limits.execLeaseMs;
    if (jobs.length > 0) this.#silent.add(member);
    for (const job of jobs) this.#assign(job);
    return Number.POSITIVE_INFINITY;
  }

  /** A body may be heard again by a ping alone, of which the hub is not told. */
  review(): void {
    const { tables, leases, limits } = this.#scope;
    for (const key of this.#silent) {
      const member = this.#scope.memberByKey(key);
      if (member === undefined || !this.#isHeard(member)) continue;
      this.#silent.delete(key);
      leases.note(key, limits.execLeaseMs);
      for (const job of tables.use(selectOfRunner).all(key)) this.#report(job);
    }
    for (const member of this.#passedOver) {
      const isConnected = this.#scope.memberOf(member.body) === member;
      if (isConnected && !this.#isHeard(member)) continue;
      this.#passedOver.delete(member);
      if (isConnected) this.#assignWaiting();
    }
  }

  #isHeard({ body }: Member): boolean {
    const { now, limits, heardAt } = this.#scope;
    return now - (heardAt(body) ?? 0) < Math.max(limits.execLeaseMs, LEAST_SILENCE_MS);
  }

  #assignWaiting(): void {
    for (const runner of [null, ...this.#silent]) {
      const jobs = this.#scope.tables.use(selectOfRunner).all(runner);
      if (runner !== null && jobs.length === 0) this.#silent.delete(runner);
      for (const job of jobs) this.#assign(job);
    }
  }

  #find(name: string): Job | undefined {
    return this.#scope.tables.use(selectByName).get(name);
  }

  #runBy(member: Member, [name, epoch]: Fence): Job | undefined {
    const job = this.#find(name);
    return job?.runner === member.key && job?.epoch === epoch && !job.isDone ? job : undefined;
  }

  #candidates(job: Job): { member: Member; unfit: string | undefined }[] {
    const wanted = { abi: job.abi, needs: JSON.parse(job.needs) };
    const offering = [...this.#scope.members()].filter(({ body, offer }) => offer && (job.wanted ?? body) === body);
    for (const member of offering) if (!this.#isHeard(member)) this.#passedOver.add(member);
    return offering
      .filter((member) => this.#isHeard(member))
      .map((member) => ({ member, unfit: member.declined.get(job.key) ?? whyUnfit(member.offer as Offer, wanted) }));
  }

  /** Gives the job to the least busy body that can run it, if there is one. */
  #assign(job: Job): void {
    const { tables, leases, limits } = this.#scope;
    const fit = this.#candidates(job).filter(({ unfit }) => unfit === undefined);
    const [best] = fit.sort((left, right) => left.member.load - right.member.load);
    if (best === undefined || best.member.key === job.runner) {
      this.#report(job);
      return;
    }
    const { member } = best;
    this.#fence(job);
    const runner = keyOf(tables, member);
    tables.use(setRunner).get(runner, job.key);
    const fence: Fence = [job.name, job.epoch + 1];
    const length = lengthOf(tables, job.key);
    member.load++;
    leases.note(runner, limits.execLeaseMs);
    member.tell({ type: "assigned", fence, length });
    member.tell(linesForRunner(this.#scope, job, [0, length], () => this.holds(member, fence)));
    this.#report({ ...job, runner });
  }

  #takeBack(job: Job): Job {
    this.#fence(job);
    this.#scope.tables.use(setRunner).get(null, job.key);
    return { ...job, runner: null, epoch: job.epoch + 1 };
  }

  #fence({ name, epoch, runner }: Job): void {
    const member = runner === null ? undefined : this.#scope.memberByKey(runner);
    if (member === undefined) return;
    member.load--;
    member.tell({ type: "fenced", fence: [name, epoch] });
  }

  #passOnCancel(job: Job): void {
    const { runner, cancelIndex } = job;
    const member = runner === null ? undefined : this.#scope.memberByKey(runner);
    if (member === undefined || cancelIndex === null) return;
    const isStillRunner = (): boolean => this.holds(member, [job.name, job.epoch]);
    member.tell(linesForRunner(this.#scope, job, [cancelIndex, cancelIndex + 1], isStillRunner));
  }

  #report(job: Job): void {
    const { name, runner } = job;
    const origin = this.#scope.memberOf(job.origin);
    if (!origin?.following.has(job.key) || job.isDone) return;
    const standing = { type: "standing", job: name, isBegun: job.isBegun === 1 } as const;
    const body = runner === null ? undefined : readMember(this.#scope.tables, runner).body;
    if (runner !== null && !this.#silent.has(runner)) {
      origin.tell({ ...standing, runner: body });
      return;
    }
    const reasons = this.#candidates(job).map(({ member, unfit }) => `the body ${member.body.slice(0, 12)} ${unfit}`);
    if (body !== undefined) reasons.unshift(`the body ${body.slice(0, 12)}, which was running it, has gone silent`);
    const problem = reasons.slice(0, 4).join("; ").slice(0, 2000) || "no body that offers to run it is connected";
    origin.tell({ ...standing, problem });
  }
}
