import type { ChildProcess, fork as forkProcess } from "node:child_process";
import type { Socket } from "node:net";
import { outOfMemory, outOfTime, type QueryAnswer, type QueryLimits, type QueryRequest } from "../../query/runner.ts";
import { CursorsError } from "../../values/errors.ts";
import { load } from "./load.ts";
import { locateProgram } from "./locate-program.ts";
import type { QueryMessage } from "./query-main.ts";
import { type QueryFile, type QuerySource, removeIfCopy } from "./query-source.ts";
import { OUT_OF_MEMORY, OUT_OF_TIME } from "./query-watchdog.ts";

const IDLE_MS = 30_000;
const KEPT_STDERR_LENGTH = 2000;

export interface QueryJob {
  readonly request: QueryRequest;
  resolve(answer: QueryAnswer): void;
  reject(error: unknown): void;
}

/** A child process that answers one query at a time. While it is idle it keeps nothing from exiting. */
export class QueryProcess {
  state: "starting" | "idle" | "busy" | "ending" = "starting";
  job: QueryJob | undefined;
  /** Never rejects. It gives the reason if the process could not start. */
  readonly ended: Promise<CursorsError | undefined>;
  readonly #child: ChildProcess;
  #file: QueryFile | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #stderr = "";

  constructor(onIdle: () => void) {
    this.#child = forkMain();
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-KEPT_STDERR_LENGTH);
    });
    this.#child.on("error", (error) => {
      this.#stderr += error.message;
    });
    this.#child.on("message", (answer) => {
      if (this.state === "ending") return;
      this.job?.resolve(answer as QueryAnswer);
      this.#rest();
      onIdle();
    });
    this.ended = new Promise((resolve) => {
      this.#child.on("close", (status, signal) => {
        const error = this.#explainEnd(String(signal ?? status), this.job?.request.limits);
        resolve(this.state === "starting" ? error : undefined);
        this.stop(error);
        removeIfCopy(this.#file);
      });
    });
  }

  start(job: QueryJob, source: QuerySource): void {
    const earlier = this.#file;
    const file = source(earlier);
    this.#file = file;
    if (earlier !== file) this.#child.once("message", () => removeIfCopy(earlier));
    this.job = job;
    this.#become("busy");
    this.#child.send({ file, request: job.request } satisfies QueryMessage);
  }

  stop(reason: unknown): void {
    this.job?.reject(reason);
    this.job = undefined;
    this.#become("ending");
    this.#child.kill("SIGKILL");
  }

  #rest(): void {
    this.job = undefined;
    this.#become("idle");
    this.#idleTimer = setTimeout(() => this.stop(undefined), IDLE_MS).unref();
  }

  #become(state: QueryProcess["state"]): void {
    this.state = state;
    clearTimeout(this.#idleTimer);
    for (const handle of [this.#child, this.#child.channel, this.#child.stderr as Socket | null]) {
      handle?.[state === "idle" ? "unref" : "ref"]();
    }
  }

  #explainEnd(ending: string, limits: QueryLimits | undefined): CursorsError {
    if (limits !== undefined && this.#stderr.includes(OUT_OF_TIME)) return outOfTime(limits);
    if (limits !== undefined && this.#stderr.includes(OUT_OF_MEMORY)) return outOfMemory(limits);
    return new CursorsError("QUERY_FAILED", `the query's process ended (${ending}) ${this.#stderr}`.trim());
  }
}

function forkMain(): ChildProcess {
  const { file, execArgv } = locateProgram("query-main");
  const fork: typeof forkProcess = load("node:child_process").fork;
  return fork(file, { execArgv, serialization: "advanced", stdio: ["ignore", "ignore", "pipe", "ipc"] });
}
