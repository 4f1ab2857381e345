// How `run` joins a shared scope.

import { type Command, Option } from "commander";
import type { Machine } from "../index.ts";
import { addressOf, readScopeName } from "../sync/address.ts";
import { CommandError } from "./errors.ts";
import { parseText } from "./options.ts";

const FLUSH_PATIENCE_MS = 5000;

export interface JoinOptions {
  hub?: string;
  scope?: string;
  token?: string;
}

export function addJoinOptions(command: Command): Command {
  return command
    .option("--hub <url>", "a hub at which to join the scope", parseText)
    .option("--scope <name>", "the scope to share there", parseText)
    .addOption(new Option("--token <token>", "the token for it").env("CURSORS_TOKEN").argParser(parseText));
}

export function checkJoinOptions({ hub, scope }: JoinOptions): void {
  if ((hub === undefined) !== (scope === undefined))
    throw new CommandError("INVALID_ARGUMENT", "--hub and --scope must be given together");
  if (hub !== undefined) addressOf(hub, readScopeName(scope));
}

/** Gives what to call before the machine closes, which says what it must leave undelivered. */
export async function join(
  machine: Machine,
  options: JoinOptions,
  note: (message: string) => void,
): Promise<() => Promise<void>> {
  const { hub, scope, token } = options;
  if (hub === undefined || scope === undefined) return async () => {};
  const connection = await machine.connect(hub, { scope, token });
  const { state, problem } = await connection.status();
  if (state === "offline") note(`${problem?.message ?? "the hub has not answered"}; it will be tried again`);
  return async () => {
    await connection.flush({ signal: AbortSignal.timeout(FLUSH_PATIENCE_MS) }).catch(() => {});
    const { queued, problem } = await connection.status();
    if (queued > 0) note(`${queued} records have yet to reach the hub, and will be sent when this body next connects`);
    else if (problem !== undefined) note(problem.message);
  };
}

/** A token on the command line must not be repeated in a hint, which may end up in a log. */
export function withoutToken(words: readonly string[], { token }: JoinOptions): string[] {
  return words.map((word) =>
    token !== undefined && (word === token || word === `--token=${token}`) ? word.replace(token, "TOKEN") : word,
  );
}
