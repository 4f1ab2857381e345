import { CursorsError, type Handle, type Machine, type MachineOptions, openMachine } from "../index.ts";
import { CommandError } from "./errors.ts";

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
