/**
 * Counts the work and the allocation of the running step.
 *
 * A unit of fuel is roughly a nanosecond of work. Fuel is handed out in slices, so that the counter stays a small
 * integer and compiled code gets a regular chance to pause. Allocation only schedules a census of what is still
 * reachable: garbage is not held against a program.
 *
 * No count can foresee cache misses and collections, which make some loops twenty times as slow as others for the
 * same fuel. So a step that is long by the clock is out of fuel too, whatever the count says.
 */
import { lengthOf } from "../syntax/characters.ts";
import { LimitError, Overrun } from "./errors.ts";

export const DEFAULT_FUEL = 8_000_000_000;
/** The time that goes with the default fuel. More fuel brings more time in proportion; less fuel, no less. */
const DEFAULT_FUEL_MS = 4000;
/** A longer gap between two slices means that the process was stopped, which is no fault of the program's. */
const MAX_SLICE_MS = 1000;
const SLICE_FUEL = 1 << 20;
const FUEL_PER_MS = 1_000_000;

/** What compiled code touches on its fast paths. */
export const meter = {
  /** What is left of the current slice. */
  fuel: 0,
  /** Estimated words of JS stack in use. */
  depth: 0,
  /** Bytes allocated since the last census. */
  allocatedBytes: 0,
};

/** Each field starts as a double, so that V8 need never change how it holds them. */
const budget = {
  fuel: Number.POSITIVE_INFINITY,
  reserve: Number.POSITIVE_INFINITY,
  sliceFuel: Number.POSITIVE_INFINITY,
  memoryBytes: Number.POSITIVE_INFINITY,
  /** `meter.allocatedBytes` when this slice began. */
  sliceStartBytes: Number.NaN,
  /** The clock is read once a slice, and not at all in a step that needs only one. */
  reserveAtNextReading: Number.NaN,
  lastReadingMs: Number.NaN,
  elapsedMs: Number.NaN,
  /** The `elapsedMs` at which the step should let others run. */
  pauseAtMs: Number.NaN,
  /** The `elapsedMs` at which a step that cannot pause is abandoned. */
  abandonAtMs: Number.NaN,
  crowding: Number.NaN,
};

export interface Allowance {
  readonly fuel: number;
  readonly memoryBytes: number;
  /** How long a step may compute before it pauses. It never does unless this is given. */
  readonly burstMs?: number;
  /** How long a step that cannot pause may compute, since its start or its last pause, before it is abandoned. */
  readonly patienceMs?: number;
  /** How many threads may have to share a core with the step. The time that its fuel allows grows to match. */
  readonly crowding?: number;
}

/** What a step that has paused has left, and has used. */
export interface Balance {
  readonly reserve: number;
  readonly elapsedMs: number;
}

const UNLIMITED: Allowance = { fuel: Number.POSITIVE_INFINITY, memoryBytes: Number.POSITIVE_INFINITY };

export function startMeter(
  allowance: Allowance,
  allocatedBytes: number,
  isSingleStep: boolean,
  balance?: Balance,
): void {
  const { fuel, memoryBytes, burstMs = Number.POSITIVE_INFINITY } = allowance;
  budget.fuel = fuel;
  budget.reserve = balance?.reserve ?? fuel;
  budget.reserveAtNextReading = budget.reserve - SLICE_FUEL;
  budget.lastReadingMs = balance === undefined ? 0 : performance.now();
  budget.elapsedMs = balance?.elapsedMs ?? 0;
  budget.pauseAtMs = budget.elapsedMs + burstMs;
  budget.abandonAtMs = Number.POSITIVE_INFINITY;
  budget.crowding = allowance.crowding ?? 1;
  budget.memoryBytes = memoryBytes;
  // A unit of fuel buys up to 16 bytes, and one slice must not be able to fill the memory with garbage.
  budget.sliceFuel = isSingleStep ? 0 : Math.min(SLICE_FUEL, memoryBytes / 64);
  meter.fuel = 0;
  meter.depth = 0;
  meter.allocatedBytes = allocatedBytes;
  takeSlice(true);
}

/** From now on the meter may throw an `Overrun`. */
export function limitPatience({ patienceMs = Number.POSITIVE_INFINITY }: Allowance): void {
  budget.abandonAtMs = budget.elapsedMs + patienceMs;
}

/** Lifts the limits, so that the host may convert and inspect values between steps. */
export function stopMeter(): void {
  startMeter(UNLIMITED, 0, false);
}

export function isBurstOver(): boolean {
  return budget.elapsedMs >= budget.pauseAtMs;
}

export function readBalance(): Balance {
  return { reserve: budget.reserve + meter.fuel, elapsedMs: budget.elapsedMs };
}

export function takeSlice(mayPause: boolean): void {
  settle(meter.fuel, mayPause);
  meter.fuel = Math.min(budget.sliceFuel, budget.reserve) | 0;
  budget.reserve -= meter.fuel;
  budget.sliceStartBytes = meter.allocatedBytes;
}

/** Ends the slice sooner and reads the clock sooner, by this much fuel, without charging it. */
export function hasten(fuel: number): void {
  const taken = Math.max(0, Math.min(fuel, meter.fuel));
  meter.fuel -= taken;
  budget.reserve += taken;
  budget.reserveAtNextReading += taken;
}

/** Charges for work in a library function. Call it before the work, or in every turn of a loop. */
export function spend(fuel: number): void {
  const left = meter.fuel - fuel;
  if (left >= 0) meter.fuel = left | 0;
  else settle(left, false);
}

/** Announces memory before a library function allocates it. Tables announce their own. */
export function allocate(bytes: number): void {
  if (bytes > budget.memoryBytes) throw outOfMemory();
  meter.allocatedBytes += bytes;
  spend(bytes >>> 4);
}

export function outOfMemory(): LimitError {
  const mebibytes = Math.round((budget.memoryBytes / 2 ** 20) * 10) / 10;
  return new LimitError("memory", `out of memory: the program needs more than its limit of ${mebibytes} MiB`);
}

/** Ends the slice. A library function cannot pause for a census, so all that it allocates at once counts as live. */
function settle(left: number, mayPause: boolean): void {
  budget.reserve += left;
  meter.fuel = 0;
  if (meter.allocatedBytes - budget.sliceStartBytes > budget.memoryBytes) throw outOfMemory();
  if (budget.reserve < 0) throw outOfFuel(`used more than its limit of ${budget.fuel}`);
  if (budget.reserve >= budget.reserveAtNextReading) return;
  // One slow slice may be a collection's fault, so a step is given up only once it has missed a pause.
  const wasOverdue = budget.elapsedMs >= Math.min(budget.pauseAtMs, budget.abandonAtMs);
  readClock();
  if (mayPause && isBurstOver()) return;
  // Work that is paid for in advance may be one call into the engine, during which the clock cannot be read.
  const isTooLarge = !mayPause && -left / FUEL_PER_MS > Math.max(budget.abandonAtMs - budget.elapsedMs, 1);
  if (isTooLarge || (wasOverdue && budget.elapsedMs >= budget.abandonAtMs)) throw new Overrun();
}

function readClock(): void {
  const nowMs = performance.now();
  if (budget.lastReadingMs !== 0) budget.elapsedMs += Math.min(nowMs - budget.lastReadingMs, MAX_SLICE_MS);
  budget.lastReadingMs = nowMs;
  budget.reserveAtNextReading = budget.reserve - SLICE_FUEL;
  const limitMs = budget.crowding * DEFAULT_FUEL_MS * Math.max(1, budget.fuel / DEFAULT_FUEL);
  if (budget.elapsedMs > limitMs)
    throw outOfFuel(`ran for the ${Math.round(limitMs / 1000)} s that ${budget.fuel} fuel allows`);
}

function outOfFuel(excess: string): LimitError {
  return new LimitError("fuel", `out of fuel: one step ${excess} without waiting`);
}

/** Comparing or looking up a string takes time in proportion to its length. */
export function chargeForString(text: string): void {
  const length = lengthOf(text);
  if (length > 64) spend(length >> 4);
}
