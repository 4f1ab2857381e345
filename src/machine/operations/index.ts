import { EFFECT_NAME_RULE, isEffectName } from "../../executor/capabilities.ts";
import { encodeWithin } from "../../executor/encode-within.ts";
import { limitQueue, readQueues } from "../../scheduler/queues/queues.ts";
import {
  findSchedule,
  MISSES,
  OVERLAPS,
  readSchedules,
  removeSchedule,
  type ScheduleRow,
} from "../../scheduler/schedules.ts";
import { type Rate, rateOfEffect, setRate } from "../../store/rates.ts";
import { parseDuration } from "../../values/duration.ts";
import { canonical } from "../../values/value.ts";
import { decodeIfAny } from "../history.ts";
import type { Session } from "../session.ts";
import { invalid, readChoice, readCount, readName, requireKnown } from "../validate.ts";
import type { Operations, RateLimit, ScheduleOptions, ScheduleSummary } from "./types.ts";

const DEFAULT_HITS = 100;
/** A run's id is this and its time. */
const LONGEST_SCHEDULE_NAME = 900;

export function operationsOf(session: Session): Operations {
  const { store } = session.body;
  return {
    async queue(name, options): Promise<void> {
      requireKnown(options, ["concurrency", "keyConcurrency", "rate"], "queue");
      const [concurrency, keyConcurrency] = (["concurrency", "keyConcurrency"] as const).map((limit) =>
        options[limit] === undefined ? undefined : readCount(options[limit], limit, 0),
      );
      const limits = { concurrency, keyConcurrency, rate: readRate(options.rate) };
      const queue = readName(name, "the name of a queue");
      await session.change((transaction) => limitQueue(transaction, queue, limits));
    },
    queues: async () =>
      session
        .read(() => readQueues(store))
        .map(({ name, running, waiting, concurrency, keyConcurrency, rate }) => ({
          name,
          running,
          waiting,
          concurrency: concurrency ?? undefined,
          keyConcurrency: keyConcurrency ?? undefined,
          rate: rate && { limit: rate.count, per: rate.perMs },
        })),
    async throttle(effect, given): Promise<void> {
      if (!isEffectName(effect)) throw invalid(`the name of an effect must be ${EFFECT_NAME_RULE}`);
      if (given === undefined) throw invalid("throttle needs { limit, per }, or null to lift the limit");
      const rate = readRate(given ?? undefined);
      await session.change((transaction) => {
        setRate(transaction, rateOfEffect(effect), rate);
        transaction.agenda.noteEffect(transaction.now);
      });
    },
    schedule: (name, options) => schedule(session, name, options),
    async unschedule(name): Promise<boolean> {
      const schedule = readName(name, "the name of a schedule");
      return session.change((transaction) => removeSchedule(transaction, schedule));
    },
    schedules: async () => session.readOnce(() => readSchedules(store)).map(summarise),
    async prune(options) {
      requireKnown(options, ["olderThan"], "prune");
      const ageMs = parseDuration(options.olderThan, "olderThan");
      session.requireOpen();
      return (await import("./prune.ts")).prune(session, ageMs, true);
    },
    async search(text, options = {}) {
      requireKnown(options, ["limit"], "search");
      const limit = readCount(options.limit ?? DEFAULT_HITS, "limit", 1);
      return (await import("./search.ts")).search(session, readName(text, "the text to search for"), limit);
    },
  };
}

function readRate(given: RateLimit | undefined): Rate | undefined {
  if (given === undefined) return undefined;
  requireKnown(given, ["limit", "per"], "a rate");
  const perMs = Math.ceil(parseDuration(given.per, "the `per` of a rate"));
  if (perMs === 0) throw invalid("the `per` of a rate must be more than zero");
  return { count: readCount(given.limit, "the `limit` of a rate", 1), perMs };
}

async function schedule(session: Session, givenName: string, options: ScheduleOptions): Promise<ScheduleSummary> {
  requireKnown(options, ["cron", "timezone", "program", "args", "overlap", "missed"], "schedule");
  const { body, scheduler } = session;
  const name = readName(givenName, "the name of a schedule");
  if (name.length > LONGEST_SCHEDULE_NAME)
    throw invalid(`the name of a schedule may have ${LONGEST_SCHEDULE_NAME} characters at most`);
  const { program, args } = options;
  const missed = readChoice(options.missed ?? "once", MISSES, "missed");
  const checked = {
    name,
    cron: readName(typeof options.cron === "string" ? options.cron.replace(/\s+/g, " ").trim() : options.cron, "cron"),
    timezone: readName(options.timezone ?? "UTC", "timezone"),
    program: readName(typeof program === "string" ? program : program?.name, "the program of a schedule"),
    args: args === undefined ? null : encodeWithin(canonical(args, "args"), body.limits.valueBytes, "args"),
    overlap: readChoice(options.overlap ?? (missed === "all" ? "queue" : "skip"), OVERLAPS, "overlap"),
    missed,
  };
  const record = session.call?.nextStep();
  const nextAt = (await scheduler.schedules.load()).checkTimetable(checked, body.clock.now());
  await session.change((transaction) => scheduler.schedules.store(transaction, { ...checked, nextAt }), record);
  const stored = session.readOnce(() => findSchedule(body.store, name));
  return summarise(stored ?? { ...checked, nextAt, lastId: null, problem: null });
}

function summarise({ args, nextAt, lastId, problem, ...plain }: ScheduleRow): ScheduleSummary {
  return {
    ...plain,
    args: decodeIfAny(args),
    nextAt: nextAt ?? undefined,
    lastId: lastId ?? undefined,
    problem: problem ?? undefined,
  };
}
