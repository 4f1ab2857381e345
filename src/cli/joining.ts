// How `run` joins a shared scope.

import type { Command } from "commander";
import { CursorsError, type Machine } from "../index.ts";
import { addressOf, readScopeName } from "../sync/address.ts";
import { CommandError } from "./errors.ts";
import { parseText } from "./options.ts";

const FLUSH_PATIENCE_MS = 5000;

export interface JoinOptions {
  hub?: string;
  scope?: string;
  token?: string;
  offer?: string[];
}

export function addJoinOptions(command: Command): Command {
  return command
    .option("--hub <url>", "a hub at which to join the scope", parseText)
    .option("--scope <name>", "the scope to share there", parseText)
    .option("--token <token>", "the token for it (env: CURSORS_TOKEN)", parseText);
}

export function checkJoinOptions({ hub, scope, token }: JoinOptions): void {
  if ((hub === undefined) !== (scope === undefined))
    throw new CommandError("INVALID_ARGUMENT", "--hub and --scope must be given together");
  if (hub === undefined && token !== undefined)
    throw new CommandError("INVALID_ARGUMENT", "--token needs --hub and --scope");
  if (hub !== undefined) addressOf(hub, readScopeName(scope));
}

/** A run's place in a scope. */
export interface Membership {
  /** Says when the hub goes out of reach, and throws if it has refused the body for good. */
  check(): Promise<void>;
  /** Call before the machine closes. Says what must be left undelivered. */
  leave(): Promise<void>;
}

export async function join(
  machine: Machine,
  options: JoinOptions,
  note: (message: string) => void,
): Promise<Membership | undefined> {
  const { hub, scope, offer, token = process.env.CURSORS_TOKEN || undefined } = options;
  if (hub === undefined || scope === undefined) return undefined;
  const connection = await machine.connect(hub, { scope, token, offer });
  let wasOffline = false;
  let wasReached = false;

  async function check(): Promise<void> {
    const { state, problem } = await connection.status();
    if (state === "refused" && problem !== undefined) throw new CursorsError(problem.code, problem.message);
    const isOffline = state === "offline";
    if (isOffline && !wasOffline) note(`${problem?.message ?? "the hub has not answered"}; it will be tried again`);
    wasOffline = isOffline;
    wasReached ||= !isOffline;
  }

  async function leave(): Promise<void> {
    if (wasReached || (await connection.status()).state !== "offline")
      await connection.flush({ signal: AbortSignal.timeout(FLUSH_PATIENCE_MS) }).catch(() => {});
    const { queued, problem } = await connection.status();
    if (problem !== undefined && !(wasOffline && problem.code === "HUB_UNREACHABLE")) note(problem.message);
    const records = queued === 1 ? "1 record has" : `${queued} records have`;
    if (queued > 0) note(`${records} yet to reach the hub, and will be sent when this body next connects`);
  }

  await check();
  return { check, leave };
}

/** A token on the command line must not be repeated in a hint, which may end up in a log. */
export function withoutToken(words: readonly string[], { token }: JoinOptions): string[] {
  return words.map((word) =>
    token !== undefined && (word === token || word === `--token=${token}`) ? word.replace(token, "TOKEN") : word,
  );
}
