// What `serve` does, apart from its options so that no other command loads it.

import { type RunningServer, startServer } from "../hosts/server/index.ts";
import { CursorsError, check, type Limits, type Machine } from "../index.ts";
import { readCapabilities } from "../machine/validate.ts";
import { catchStrayErrors, loadEffects } from "./effects-module.ts";
import { CommandError, EXIT_FAILED } from "./errors.ts";
import { type ProgramFile, readJsonArgument, readPrograms } from "./files.ts";
import { checkJoinOptions, type JoinOptions, join, type Membership } from "./joining.ts";
import type { CommonOptions } from "./options.ts";
import { oneLine, toJson, writeErr, writeOut } from "./output.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const;
const HUB_CHECK_MS = 1000;

export interface ServeOptions extends CommonOptions, JoinOptions {
  effects?: string;
  grant?: string[];
  host: string;
  port: number;
  apiToken?: string;
  allowHost?: string[];
  allowOrigin?: string[];
  requestBytes?: number;
  grace?: number;
  limits?: string;
  workers?: number;
  trace?: boolean;
  retention?: number;
}

type Log = (type: "note" | "error", message: string) => void;

export async function serve(folder: string | undefined, options: ServeOptions): Promise<void> {
  const log: Log = (type, message) => writeErr(options.json ? toJson({ type, message }) : `${type}: ${message}`);
  // Whatever can be wrong with the call is found before the database is made or changed.
  checkJoinOptions(options);
  const offer = readCapabilities(options.offer ?? [], "--offer");
  if (offer.length > 0 && options.hub === undefined) throw new CommandError("INVALID_ARGUMENT", "--offer needs --hub");
  const files = folder === undefined ? [] : readPrograms(folder);
  const names = files.map((file) => check(file.source, file.options).name);
  const limits = options.limits === undefined ? {} : (readJsonArgument("--limits", options.limits) as Partial<Limits>);
  const strayError = catchStrayErrors();
  const effects = options.effects === undefined ? {} : await loadEffects(options.effects);

  const stopped = awaitStopSignal();
  const {
    db: path,
    grant: grants,
    apiToken: token,
    host,
    port,
    requestBytes,
    workers,
    trace,
    grace,
    retention,
  } = options;
  const server = await startServer({
    ...{ path, effects, grants, limits, workers, token, host, port, requestBytes, trace, retention },
    allowHosts: options.allowHost,
    allowOrigins: options.allowOrigin,
    prepare: (machine) => install(machine, files, log),
    onError: (error) => log("error", error instanceof CursorsError ? error.message : String((error as Error).stack)),
  });
  try {
    const membership = await join(server.machine, { ...options, offer }, (message) => log("note", message));
    if (membership !== undefined) reportOn(membership, log);
    announce(server, names, options);
    const stray = await Promise.race([stopped, strayError]);
    if (stray !== undefined)
      throw new CommandError("STRAY_ERROR", `nothing caught this error: ${stray}`, { exitStatus: EXIT_FAILED });
    log("note", "draining; a second signal stops at once, and loses nothing that was accepted");
  } finally {
    await server.close({ grace });
  }
}

/** After the first, a signal does what it does by default. */
function awaitStopSignal(): Promise<undefined> {
  return new Promise((resolve) => {
    function stop(): void {
      for (const signal of STOP_SIGNALS) process.off(signal, stop);
      resolve(undefined);
    }
    for (const signal of STOP_SIGNALS) process.on(signal, stop);
  });
}

async function install(machine: Machine, files: readonly ProgramFile[], log: Log): Promise<void> {
  for (const { name, needs } of await Promise.all(
    files.map(({ source, options }) => machine.install(source, options)),
  )) {
    const missing = await machine.missingGrants(needs);
    if (missing.length > 0)
      log("note", `${name} will be blocked until --effects or --grant gives ${missing.join(", ")}`);
  }
}

/** A hub's refusal is no reason to stop the body's own work. */
function reportOn(membership: Membership, log: Log): void {
  const timer = setInterval(() => {
    membership.check().catch((error: CursorsError) => {
      clearInterval(timer);
      if (error.code !== "MACHINE_CLOSED") log("error", error.message);
    });
  }, HUB_CHECK_MS);
}

/** The token itself is never printed, since a server's output is most often a log. */
function announce({ url, tokenFile }: RunningServer, programs: readonly string[], { json }: ServeOptions): void {
  const lines = [
    ...(programs.length > 0 ? [`programs: ${oneLine(programs.join(", "))}`] : []),
    ...(tokenFile === undefined ? [] : [`the token is in ${tokenFile}`]),
    `listening on ${url}`,
  ];
  writeOut(json ? toJson({ url, tokenFile, programs }) : lines.join("\n"));
}
