import { existsSync } from "node:fs";
import { CursorsError, type Handle, type Machine, type MachineOptions, openMachine } from "../index.ts";
import { CommandError } from "./errors.ts";
import type { CommonOptions } from "./options.ts";
import { writeErr } from "./output.ts";

export async function withMachine<Result>(
  options: MachineOptions,
  use: (machine: Machine) => Promise<Result>,
): Promise<Result> {
  const machine = await openMachine(options);
  try {
    return await use(machine);
  } finally {
    await machine.close();
  }
}

/** Opens a database that must exist, and runs nothing in it. */
export async function inspectBody<Result>(path: string, use: (machine: Machine) => Promise<Result>): Promise<Result> {
  try {
    return await withMachine({ path, mode: "inspect" }, use);
  } catch (error) {
    if (!(error instanceof CursorsError) || error.code !== "DATABASE_NOT_FOUND") throw error;
    throw new CommandError(error.code, error.message, { hint: "`cursors run` makes one; --db names another" });
  }
}

/** For what waits in the database for whoever comes later, so that a missing one is made. It runs nothing. */
export async function changeBody<Result>(
  { db, json }: CommonOptions,
  use: (machine: Machine) => Promise<Result>,
): Promise<Result> {
  const isNew = !existsSync(db);
  const result = await withMachine({ path: db, mode: isNew ? "manual" : "inspect" }, use);
  if (isNew && !json) writeErr(`note: made a new database at ${db}`);
  return result;
}

export async function findContinuation(machine: Machine, id: string): Promise<Handle> {
  const handle = await machine.get(id);
  if (handle) return handle;
  throw new CommandError("CONTINUATION_NOT_FOUND", `no continuation has the id ${JSON.stringify(id)}`, {
    hint: "`cursors ps` lists them",
  });
}

export function inspectContinuation<Result>(
  path: string,
  id: string,
  use: (handle: Handle) => Promise<Result>,
): Promise<Result> {
  return inspectBody(path, async (machine) => use(await findContinuation(machine, id)));
}
