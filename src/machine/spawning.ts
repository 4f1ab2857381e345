import { encodeWithin } from "../executor/encode-within.ts";
import { SpaceRequests } from "../executor/space-requests.ts";
import type { Body } from "../scheduler/body.ts";
import type { Host } from "../scheduler/host.ts";
import { spawn } from "../scheduler/spawn.ts";
import { findContinuationKey, isFinal, readContinuation } from "../store/continuations.ts";
import type { Transaction } from "../store/transaction.ts";
import { parseDuration } from "../values/duration.ts";
import { CursorsError } from "../values/errors.ts";
import { readId } from "../values/name.ts";
import { canonical } from "../values/value.ts";
import { ownerIn } from "./host-waits.ts";
import { prepareSend } from "./publishing.ts";
import type { Duration, Program, SpawnOptions } from "./types.ts";
import { invalid, readChoice, readMoment, readName, requireKnown } from "./validate.ts";

/** As a moment, September 2001; as a duration, 31 years. A deadline this large is taken for a moment. */
const FIRST_MOMENT_MS = 1e12;
const HIGHEST_PRIORITY = 1000;

/** The id is part of the result, because a repeated call would make up another. */
export type Spawned = [key: number, id: string];

/** Checks a host's spawn, and gives the change that stores it. */
export function prepareSpawn(
  body: Body,
  program: Program | string,
  args: unknown,
  options: SpawnOptions,
): (transaction: Transaction) => Spawned {
  requireKnown(options, ["id", "delay", "deadline", "ephemeral", "queue", "key", "priority", "mail"], "spawn");
  if (typeof program !== "string" && typeof program?.id !== "string") {
    throw invalid("spawn needs a program that install returned, or its name");
  }
  const now = body.clock.now();
  const id = options.id === undefined ? newId(now, body.host) : readName(options.id, "id");
  const encoded = args === undefined ? null : encodeWithin(canonical(args, "args"), body.limits.valueBytes, "args");
  const startAt = options.delay === undefined ? null : now + parseDuration(options.delay, "delay");
  const deadlineAt = options.deadline === undefined ? null : readDeadline(options.deadline, now);
  const isEphemeral = readChoice(options.ephemeral ?? false, [true, false], "ephemeral");
  const { queue, key, priority = 0, mail } = options;
  if (key !== undefined && queue === undefined)
    throw invalid("a key groups the entries of a queue, so it needs a queue");
  if (!Number.isInteger(priority) || Math.abs(priority) > HIGHEST_PRIORITY)
    throw invalid(`priority must be a whole number from -${HIGHEST_PRIORITY} to ${HIGHEST_PRIORITY}`);
  const entry =
    queue === undefined
      ? undefined
      : { queue: readName(queue, "queue"), key: key === undefined ? key : readId(key, "key") };
  const send = mail === undefined ? undefined : prepareMail(body, mail);
  return (transaction) => {
    const endsWith = isEphemeral ? -ownerIn(transaction) : undefined;
    const request = {
      id,
      program: body.programs.find(program),
      args: encoded,
      startAt,
      deadlineAt,
      endsWith,
      entry,
      priority,
    };
    const running = send && findRunning(transaction, body, id, request.program);
    const spawned = running ?? spawn(transaction, body, request);
    send?.(transaction);
    return [spawned, id];
  };
}

function prepareMail(body: Body, mail: NonNullable<SpawnOptions["mail"]>): (transaction: Transaction) => boolean {
  requireKnown(mail, ["address", "value", "id", "ttl", "scope"], "the mail of a spawn");
  const { address, value, ...options } = mail;
  const publisher = { body, requests: new SpaceRequests(body.limits, undefined) };
  return prepareSend(publisher, readName(address, "the address of a mailbox"), value, options);
}

/** One of another program is left for `spawn` to refuse. Mail for one that has ended would never be read. */
function findRunning(transaction: Transaction, { programs }: Body, id: string, program: number): number | undefined {
  const key = findContinuationKey(transaction, id);
  const row = key === undefined ? undefined : readContinuation(transaction, key);
  if (row === undefined || programs.get(row.program).name !== programs.get(program).name) return undefined;
  if (isFinal(row.status)) throw new CursorsError("ALREADY_ENDED", `${id} is ${row.status}, so its mail was not sent`);
  return key;
}

/** Begins with the time, so that new ids fall on the same few pages of their index. */
function newId(now: number, host: Host): string {
  return `${now.toString(36)}-${host.random().toString(36).padStart(10, "0")}`;
}

function readDeadline(deadline: Duration | Date, now: number): number {
  const isMoment = deadline instanceof Date || (typeof deadline === "number" && deadline >= FIRST_MOMENT_MS);
  return isMoment ? readMoment(deadline, "deadline") : now + parseDuration(deadline, "deadline");
}
