import { EFFECT_NAME_RULE, isEffectName } from "../executor/capabilities.ts";
import { capnwebEffect } from "../outbox/capnweb.ts";
import type { EffectHandler } from "../outbox/handler.ts";
import { httpEffect } from "../outbox/http.ts";
import { type Clock, systemClock } from "../scheduler/clock.ts";
import { DEFAULT_LIMITS, type Limits } from "../scheduler/limits.ts";
import type { Workers } from "../scheduler/placement.ts";
import { parseDuration } from "../values/duration.ts";
import type { MachineOptions } from "./types.ts";
import { invalid, readCapabilities, readChoice, readCount, readName, requireKnown, requireObject } from "./validate.ts";

const DEFAULT_BATCH_SIZE = 256;
const MAX_WORKERS = 256;

/** A machine's options, checked and with their defaults. */
export interface Settings {
  path: string;
  mode: NonNullable<MachineOptions["mode"]>;
  onlyId: string | undefined;
  handlers: ReadonlyMap<string, EffectHandler>;
  /** Granted while the machine is open. A built-in handler is not a grant. */
  capabilities: string[];
  workers: Workers;
  batchSize: number;
  isRelaxed: boolean;
  limits: Limits;
  retentionMs: number | undefined;
  clock: Clock;
}

export function readSettings(options: MachineOptions): Settings {
  requireKnown(
    options,
    ["path", "effects", "grants", "mode", "only", "workers", "batchSize", "durability", "limits", "retention", "clock"],
    "openMachine",
  );
  const { path, effects = {}, grants = [], only } = options;
  if (typeof path !== "string" || path === "" || path.includes("\0"))
    throw invalid('path must name a file, or be ":memory:"');
  const handlers = readHandlers(effects);
  return {
    path,
    mode: readChoice(options.mode ?? "run", ["run", "manual", "inspect"], "mode"),
    onlyId: only === undefined ? undefined : readName(only, "only"),
    handlers: new Map([["http", httpEffect], ["capnweb", capnwebEffect], ...handlers]),
    capabilities: [...readCapabilities(grants, "grants"), ...handlers.map(([name]) => name)],
    workers: readWorkers(options.workers ?? "auto"),
    batchSize: readCount(options.batchSize ?? DEFAULT_BATCH_SIZE, "batchSize", 1),
    isRelaxed: readChoice(options.durability ?? "full", ["full", "relaxed"], "durability") === "relaxed",
    limits: readLimits(options.limits ?? {}),
    retentionMs: options.retention === undefined ? undefined : parseDuration(options.retention, "retention"),
    clock: options.clock == null ? systemClock : readClock(options.clock),
  };
}

function readHandlers(effects: Record<string, EffectHandler>): [string, EffectHandler][] {
  requireObject(effects, "effects");
  const handlers = Object.entries(effects);
  for (const [name, handler] of handlers) {
    if (!isEffectName(name)) throw invalid(`the effect name ${JSON.stringify(name)} must be ${EFFECT_NAME_RULE}`);
    if (typeof handler !== "function") throw invalid(`the handler of the effect "${name}" must be a function`);
  }
  return handlers;
}

function readWorkers(given: Workers): Workers {
  if (given === "auto" || (Number.isInteger(given) && given >= 1 && given <= MAX_WORKERS)) return given;
  throw invalid(`workers must be "auto", or a whole number from 1 to ${MAX_WORKERS}`);
}

function readLimits(given: Partial<Limits>): Limits {
  const limits = { ...DEFAULT_LIMITS };
  const names = Object.keys(limits) as (keyof Limits)[];
  requireKnown(given, names, "limits");
  for (const name of names)
    limits[name] = readCount(given[name] ?? limits[name], `limits.${name}`, name === "warmBytes" ? 0 : 1);
  return limits;
}

export function readClock(given: NonNullable<MachineOptions["clock"]>): Clock {
  const clock: Pick<Clock, "now"> & Partial<Clock> = typeof given === "function" ? { now: given } : given;
  if (typeof clock.now !== "function" || !Number.isFinite(clock.now())) {
    throw invalid("clock must be, or have as its `now`, a function that gives epoch milliseconds");
  }
  return { now: () => Math.floor(clock.now()), setTimer: clock.setTimer?.bind(clock) ?? systemClock.setTimer };
}
