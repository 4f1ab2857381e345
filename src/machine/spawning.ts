import { encodeWithin } from "../executor/encode-within.ts";
import type { Body } from "../scheduler/body.ts";
import type { Host } from "../scheduler/host.ts";
import { spawn } from "../scheduler/spawn.ts";
import type { Transaction } from "../store/transaction.ts";
import { parseDuration } from "../values/duration.ts";
import { canonical } from "../values/value.ts";
import { ownerIn } from "./host-waits.ts";
import type { Duration, Program, SpawnOptions } from "./types.ts";
import { invalid, readChoice, readMoment, readName, requireKnown } from "./validate.ts";

/** As a moment, September 2001; as a duration, 31 years. A deadline this large is taken for a moment. */
const FIRST_MOMENT_MS = 1e12;

/** The id is part of the result, because a repeated call would make up another. */
export type Spawned = [key: number, id: string];

/** Checks a host's spawn, and gives the change that stores it. */
export function prepareSpawn(
  body: Body,
  program: Program | string,
  args: unknown,
  options: SpawnOptions,
): (transaction: Transaction) => Spawned {
  requireKnown(options, ["id", "delay", "deadline", "ephemeral"], "spawn");
  if (typeof program !== "string" && typeof program?.id !== "string") {
    throw invalid("spawn needs a program that install returned, or its name");
  }
  const now = body.clock.now();
  const id = options.id === undefined ? newId(now, body.host) : readName(options.id, "id");
  const encoded = args === undefined ? null : encodeWithin(canonical(args, "args"), body.limits.valueBytes, "args");
  const startAt = options.delay === undefined ? null : now + parseDuration(options.delay, "delay");
  const deadlineAt = options.deadline === undefined ? null : readDeadline(options.deadline, now);
  const isEphemeral = readChoice(options.ephemeral ?? false, [true, false], "ephemeral");
  return (transaction) => {
    const endsWith = isEphemeral ? -ownerIn(transaction) : undefined;
    const request = { id, program: body.programs.find(program), args: encoded, startAt, deadlineAt, endsWith };
    return [spawn(transaction, body, request), id];
  };
}

/** Begins with the time, so that new ids fall on the same few pages of their index. */
function newId(now: number, host: Host): string {
  return `${now.toString(36)}-${host.random().toString(36).padStart(10, "0")}`;
}

function readDeadline(deadline: Duration | Date, now: number): number {
  const isMoment = deadline instanceof Date || (typeof deadline === "number" && deadline >= FIRST_MOMENT_MS);
  return isMoment ? readMoment(deadline, "deadline") : now + parseDuration(deadline, "deadline");
}
