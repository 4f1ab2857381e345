/**
 * Counts the work and the allocation of the running step.
 *
 * A unit of fuel is roughly a nanosecond of work. Fuel is handed out in slices, so that the counter stays a small
 * integer and compiled code gets a regular chance to pause. Allocation only schedules a census of what is still
 * reachable: garbage is not held against a program.
 */
import { LimitError } from "./errors.ts";

const SLICE_FUEL = 1 << 20;

/** What compiled code touches on its fast paths. */
export const meter = {
  /** What is left of the current slice. */
  fuel: 0,
  /** Estimated words of JS stack in use. */
  depth: 0,
  /** Bytes allocated since the last census. */
  allocatedBytes: 0,
};

const budget = {
  fuel: Number.POSITIVE_INFINITY,
  reserve: Number.POSITIVE_INFINITY,
  sliceFuel: SLICE_FUEL,
  memoryBytes: Number.POSITIVE_INFINITY,
  /** `meter.allocatedBytes` when this slice began. */
  sliceStartBytes: 0,
};

export function startMeter(fuel: number, memoryBytes: number, allocatedBytes: number, isSingleStep: boolean): void {
  budget.fuel = fuel;
  budget.reserve = fuel;
  budget.memoryBytes = memoryBytes;
  budget.sliceFuel = isSingleStep ? 0 : SLICE_FUEL;
  meter.fuel = 0;
  meter.depth = 0;
  meter.allocatedBytes = allocatedBytes;
  takeSlice();
}

/** Lifts the limits, so that the host may convert and inspect values between steps. */
export function stopMeter(): void {
  startMeter(Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY, 0, false);
}

export function takeSlice(): void {
  settle(meter.fuel);
  meter.fuel = Math.min(budget.sliceFuel, budget.reserve) | 0;
  budget.reserve -= meter.fuel;
  budget.sliceStartBytes = meter.allocatedBytes;
}

/** Charges for work in a library function. Call it before the work, or in every turn of a loop. */
export function spend(fuel: number): void {
  const left = meter.fuel - fuel;
  if (left >= 0) meter.fuel = left | 0;
  else settle(left);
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
function settle(left: number): void {
  budget.reserve += left;
  meter.fuel = 0;
  if (meter.allocatedBytes - budget.sliceStartBytes > budget.memoryBytes) throw outOfMemory();
  if (budget.reserve < 0) {
    throw new LimitError("fuel", `out of fuel: one step used more than its limit of ${budget.fuel} without waiting`);
  }
}
