import { resolve as resolvePath } from "node:path";
import type { QueryAnswer, QueryRequest, QueryRunner } from "../../query/runner.ts";
import { type QueryJob, QueryProcess } from "./query-process.ts";
import type { QuerySource } from "./query-source.ts";

/** More than one, so that a slow query does not hold up the quick ones. */
const MAX_PROCESSES = 4;
/** Programs never take them all, so the application is answered however many of their queries wait. */
const MAX_FOR_PROGRAMS = MAX_PROCESSES - 1;

/** Runs queries in child processes, because only a process can be stopped in the middle of one. They start on demand. */
export class QueryPool implements QueryRunner {
  readonly #source: QuerySource;
  readonly #processes = new Set<QueryProcess>();
  /** The application's, then the programs'. Each is oldest first. */
  readonly #queues = [new Set<QueryJob>(), new Set<QueryJob>()] as const;
  #closedWith: Error | undefined;

  constructor(source: QuerySource) {
    this.#source = source;
  }

  async run(request: QueryRequest, signal?: AbortSignal): Promise<QueryAnswer> {
    if (this.#closedWith !== undefined) throw this.#closedWith;
    signal?.throwIfAborted();
    let job: QueryJob;
    const abort = (): void => this.#withdraw(job, signal?.reason);
    try {
      return await new Promise((resolve, reject) => {
        job = { request, resolve, reject };
        signal?.addEventListener("abort", abort);
        this.#queueOf(request).add(job);
        this.#dispatch();
      });
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  locate(path: string): string {
    // An absolute path is never read as a URI.
    return resolvePath(path);
  }

  async close(reason: Error): Promise<void> {
    this.#closedWith = reason;
    this.#rejectWaiting(reason);
    for (const child of this.#processes) child.stop(reason);
    await Promise.all([...this.#processes].map((child) => child.ended));
  }

  #dispatch(): void {
    for (let job = this.#next(); job !== undefined; job = this.#next()) {
      const children = [...this.#processes];
      const idle = children.find((child) => child.state === "idle");
      const mayGrow = children.length < MAX_PROCESSES && !children.some((child) => child.state === "starting");
      try {
        if (idle === undefined) {
          if (mayGrow) this.#grow();
          return;
        }
        idle.start(job, this.#source);
      } catch (thrown) {
        job.reject(thrown);
      }
      this.#queueOf(job.request).delete(job);
    }
  }

  #next(): QueryJob | undefined {
    const [[ofApplication], [ofProgram]] = this.#queues;
    const running = [...this.#processes].filter((child) => child.job?.request.isForProgram).length;
    return ofApplication ?? (running < MAX_FOR_PROGRAMS ? ofProgram : undefined);
  }

  #queueOf({ isForProgram }: QueryRequest): Set<QueryJob> {
    return this.#queues[isForProgram ? 1 : 0];
  }

  #grow(): void {
    const child = new QueryProcess(() => this.#dispatch());
    this.#processes.add(child);
    void child.ended.then((failureToStart) => {
      this.#processes.delete(child);
      // Starting another at once would most likely fail in the same way, for ever.
      if (failureToStart === undefined) this.#dispatch();
      else if (this.#processes.size === 0) this.#rejectWaiting(failureToStart);
    });
  }

  #withdraw(job: QueryJob, reason: unknown): void {
    if (this.#queueOf(job.request).delete(job)) job.reject(reason);
    for (const child of this.#processes) if (child.job === job) child.stop(reason);
  }

  #rejectWaiting(reason: Error): void {
    for (const queue of this.#queues) {
      for (const job of queue) job.reject(reason);
      queue.clear();
    }
  }
}
