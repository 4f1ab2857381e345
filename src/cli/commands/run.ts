import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import type { Command } from "commander";
import { type CheckedProgram, check, type Handle, type Inspection, type Machine, type Value } from "../../index.ts";
import { STATUSES } from "../../machine/status.ts";
import { readName } from "../../machine/validate.ts";
import { isFinal } from "../../store/continuations.ts";
import { inspectBody, withMachine } from "../body.ts";
import { catchStrayErrors, loadEffects } from "../effects-module.ts";
import { CommandError } from "../errors.ts";
import { readJsonArgument, readProgram } from "../files.ts";
import { follow } from "../follow.ts";
import { quoteWord } from "../format.ts";
import { addJoinOptions, checkJoinOptions, type JoinOptions, join, withoutToken } from "../joining.ts";
import { addCommand, type CommonOptions, collect, parseCount, parseText } from "../options.ts";
import { toJson, writeErr, writeOut } from "../output.ts";
import { Provisions } from "../provisions.ts";

interface RunOptions extends CommonOptions, JoinOptions {
  args?: string;
  id?: string;
  effects?: string;
  grant?: string[];
  fuel?: number;
  workers?: number;
}

/** What the database holds before this run. */
interface Past {
  /** The needs that its own grants do not meet. */
  missingGrants: readonly string[];
  continuation?: Inspection;
  lastLogSequence?: number;
}

export function addRun(cursors: Command): void {
  const command = addCommand(
    cursors,
    "run <file>",
    "run a Lua program to its end: its log on stderr, its result on stdout",
    [
      `run job.lua --args '{"count": 3}'`,
      "run order.lua --args @order.json --effects effects.js --id order-42",
      "run fetch.lua --grant http:https://api.example.com",
    ],
  )
    .option("--args <json>", "the program's argument: JSON, or @FILE to read it from a file")
    .option("--id <key>", "names this run; the same id again goes on where it stopped, or prints its result", parseText)
    .option("--effects <module>", "a JavaScript module whose default export maps effect names to handlers", parseText)
    .option(
      "--grant <capability>",
      "grant a capability, such as http:ORIGIN or capnweb:ORIGIN; may be repeated",
      collect,
    )
    .option("--fuel <count>", "the most work that one step may do", parseCount)
    .option(
      "--workers <count>",
      "1 runs steps on one thread, and more on that many (default: as they need)",
      parseCount,
    );
  addJoinOptions(command).action(run);
}

async function run(file: string, options: RunOptions): Promise<void> {
  // Whatever can be wrong with the call is found before the database is made or changed.
  const { source, options: compileOptions } = readProgram(file);
  checkJoinOptions(options);
  const program = check(source, compileOptions);
  const args = options.args === undefined ? undefined : readJsonArgument("--args", options.args);
  const strayError = options.effects === undefined ? undefined : catchStrayErrors();
  const effects = options.effects === undefined ? {} : await loadEffects(options.effects);
  const id = readName(options.id ?? `${program.name}-${randomBytes(6).toString("hex")}`, "--id");
  const provisions = new Provisions(Object.keys(effects), options.grant ?? []);
  const past = await readPast(options.db, id, program.needs);
  if (past.continuation === undefined) provisions.requireNeeds(past.missingGrants);

  const limits = options.fuel === undefined ? {} : { fuel: options.fuel };
  const { db: path, grant: grants, workers } = options;
  await withMachine({ path, only: id, effects, grants, workers, limits }, async (machine) => {
    const tell = (message: string): void => note(message, options);
    const membership = await join(machine, options, tell);
    const handle = past.continuation
      ? await resume(machine, past.continuation, program, args, options)
      : await machine.spawn(await machine.install(source, compileOptions), args, { id });
    const words = [
      "cursors",
      ...withoutToken(process.argv.slice(2), options),
      ...(options.id === undefined ? ["--id", id] : []),
    ];
    const resumeCommand = words.map(quoteWord).join(" ");
    const after = past.lastLogSequence;
    const following = { after, json: options.json, provisions, resumeCommand, strayError, membership, note: tell };
    writeOut(toJson(await follow(machine, handle, following)));
    await noteSpawned(machine, id, options);
  });
}

async function readPast(path: string, id: string, needs: readonly string[]): Promise<Past> {
  if (!existsSync(path)) return { missingGrants: needs };
  return inspectBody(path, async (machine) => {
    const handle = await machine.get(id);
    const lastLogSequence = (await handle?.logs({ last: 1, family: true }))?.at(-1)?.sequence;
    return {
      missingGrants: await machine.missingGrants(needs),
      continuation: await handle?.inspect(),
      lastLogSequence,
    };
  });
}

async function resume(
  machine: Machine,
  stored: Inspection,
  program: CheckedProgram,
  args: Value | undefined,
  options: RunOptions,
): Promise<Handle> {
  if (stored.program !== program.name) {
    throw new CommandError("ID_CONFLICT", `the id ${stored.id} belongs to a run of ${stored.program}`, {
      hint: "choose another --id",
    });
  }
  const handle = await machine.spawn(stored.program, args === undefined ? stored.args : args, { id: stored.id });
  if (stored.programHash !== program.hash) {
    note(
      `the source has changed since ${stored.id} began, but it keeps its stored program; \`cursors upgrade\` moves it to the new source, and a new --id starts afresh`,
      options,
    );
  }
  return handle;
}

/** What a program spawns may outlive it, and then nothing here runs it any more. */
async function noteSpawned(machine: Machine, id: string, options: RunOptions): Promise<void> {
  const later = await machine.list({ after: id, status: STATUSES.filter((status) => !isFinal(status)) });
  const left = later.filter(({ parent }) => parent === id || parent?.startsWith(`${id}/`));
  if (left.length === 0) return;
  const others = left.length > 1 ? ", nor have others that `cursors ps` lists" : "";
  note(
    `the spawned ${left[0].id} has not ended${others}; \`cursors run\` with its file and --id goes on with it`,
    options,
  );
}

function note(message: string, { json }: RunOptions): void {
  writeErr(json ? toJson({ type: "note", message }) : `note: ${message}`);
}
