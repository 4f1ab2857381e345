import { constants } from "node:os";
import {
  ContinuationError,
  CursorsError,
  type Handle,
  type Machine,
  type Value,
  type WaitingFor,
  type WatchEvent,
} from "../index.ts";
import { CommandError, EXIT_FAILED } from "./errors.ts";
import { describeFailure, describeStatus, formatLogLine, formatSpan } from "./format.ts";
import type { Membership } from "./joining.ts";
import { setStatusLine, toJson, writeErr } from "./output.ts";
import type { Provisions } from "./provisions.ts";

const REDRAW_MS = 250;
const CHECK_MS = 1000;
const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

const SELECT_PENDING = `
  SELECT DISTINCT e.name FROM effects e CROSS JOIN cursor_machine_state s ON s.key = e.continuation
  WHERE e.due_at IS NOT NULL AND s.family = ?`;

type StatusEvent = Extract<WatchEvent, { type: "status" }>;

export interface FollowOptions {
  /** The last log line that an earlier run committed. */
  after: number | undefined;
  json: boolean | undefined;
  provisions: Provisions;
  resumeCommand: string;
  strayError: Promise<string> | undefined;
  membership: Membership | undefined;
  note(message: string): void;
}

/** Shows a continuation's log and status until it ends, and gives its result. Every other ending is thrown. */
export async function follow(machine: Machine, handle: Handle, options: FollowOptions): Promise<Value> {
  const controller = watchForInterruption(handle.id, options);
  const interruption = controller.signal;
  const stopChecking = checkChildren(machine, handle.id, options, controller);
  const startedAt = Date.now();
  let latest: StatusEvent | undefined;
  const stopCheckingScope = checkScope(handle, () => latest, options, controller);
  function redraw(): void {
    if (latest === undefined) return;
    const status = describeStatus(latest.status === "leased" ? "runnable" : latest.status, latest.waitingFor);
    setStatusLine(`${handle.id} | ${formatSpan(Date.now() - startedAt)} | cursor ${latest.cursor} | ${status}`);
  }
  const timer = process.stderr.isTTY ? setInterval(redraw, REDRAW_MS) : undefined;

  try {
    for await (const event of handle.watch({ after: options.after, signal: interruption, family: true })) {
      if (event.type === "log") {
        writeErr(options.json ? toJson(event) : formatLogLine(event));
      } else {
        latest = event;
        options.provisions.requireProgress(event.waitingFor, options.resumeCommand);
      }
    }
  } finally {
    clearInterval(timer);
    stopChecking();
    stopCheckingScope();
    setStatusLine("");
  }
  interruption.throwIfAborted();
  await options.membership?.leave();
  return handle.result().catch(explainEnding);
}

/** A watch does not tell of a child's effect that nothing handles, so where there can be one it is looked for. */
function checkChildren(machine: Machine, id: string, options: FollowOptions, controller: AbortController): () => void {
  async function check(): Promise<void> {
    // A look that fails says nothing about the run, and the next may succeed.
    const rows = await machine.query<{ name: string }>(SELECT_PENDING, [id]).catch(() => []);
    options.provisions.requireProgress({ kind: "effects", names: rows.map((row) => row.name) }, options.resumeCommand);
  }
  const checkOrAbort = (): void => void check().catch((error) => controller.abort(error));
  const timer = options.provisions.hasBareGrant ? setInterval(checkOrAbort, CHECK_MS) : undefined;
  return () => clearInterval(timer);
}

/** Nor does it tell of the hub, or of a new reason why an exec has nowhere to run. */
function checkScope(
  handle: Handle,
  latest: () => StatusEvent | undefined,
  { membership, note, resumeCommand }: FollowOptions,
  controller: AbortController,
): () => void {
  let told: string | undefined;
  async function check(): Promise<void> {
    await membership?.check();
    const watched = whyUnplaced(latest()?.waitingFor);
    const reason = watched && (whyUnplaced((await handle.inspect()).waitingFor) ?? watched);
    if (reason !== undefined && reason !== told) note(`an exec is waiting: ${reason}`);
    told = reason;
  }
  function abort(error: unknown): void {
    const options = { hint: `${handle.id} is saved; to go on: ${resumeCommand}` };
    controller.abort(error instanceof CursorsError ? new CommandError(error.code, error.message, options) : error);
  }
  const timer = setInterval(() => void check().catch(abort), CHECK_MS);
  return () => clearInterval(timer);
}

function whyUnplaced(wait: WaitingFor | undefined): string | undefined {
  if (wait?.kind === "placement") return wait.reason;
  return wait?.kind === "children" ? wait.unplaced?.[0].reason : undefined;
}

/** Listens once, so that a second signal ends the process at once. That is safe too. */
function watchForInterruption(id: string, { resumeCommand, strayError }: FollowOptions): AbortController {
  const controller = new AbortController();
  void strayError?.then((description) => {
    const hint = `a handler must throw or reject, not let a timer or a callback throw\n  ${id} is saved; to go on: ${resumeCommand}`;
    const message = `the effects module raised an error that nothing caught: ${description}`;
    controller.abort(new CommandError("UNCAUGHT_ERROR", message, { hint, exitStatus: EXIT_FAILED }));
  });
  for (const signal of STOP_SIGNALS) {
    process.once(signal, () => {
      const options = { hint: `to go on: ${resumeCommand}`, exitStatus: 128 + constants.signals[signal] };
      controller.abort(new CommandError("INTERRUPTED", `interrupted; ${id} is saved`, options));
    });
  }
  return controller;
}

function explainEnding(error: unknown): never {
  if (!(error instanceof ContinuationError)) throw error;
  const message = error.failure ? describeFailure(error.failure) : error.message;
  const ungranted = /(sql:\S+) is not granted/.exec(error.message)?.[1];
  const grantHint = ungranted && `run it afresh with --grant ${ungranted}`;
  const hint = error.failure?.code === "OUT_OF_FUEL" ? "--fuel raises the limit" : grantHint;
  throw new CommandError(error.code, message, { hint, exitStatus: EXIT_FAILED });
}
