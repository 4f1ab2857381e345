import { RecentCache } from "../executor/recent-cache.ts";

/** Threads break even at steps of 0.1 ms once they are warm (`bench/pool.ts`). The margin pays for warming them. */
const BREAK_EVEN_MS = 0.25;
/** The time beyond the break-even that shows it. A program's first steps are slow while V8 optimises their code. */
const EVIDENCE_MS = 50;
/** Past either, the earlier steps count for half. */
const WINDOW_MS = 500;
const WINDOW_STEPS = 1024;
const PROGRAMS = 1024;

const RESTORED_BYTES_PER_MS = 100_000;
/** A state that moves is taken to stay for this many steps. */
const STEPS_PER_MOVE = 4;

/** How long the steps of each program have lately taken. */
export class StepCosts {
  readonly #totals = new RecentCache<number, { steps: number; ms: number }>(PROGRAMS);

  /** `steps` is 0 for a part of a step. */
  note(program: number, ms: number, steps: 0 | 1): void {
    const total = this.#totals.get(program);
    if (total === undefined) {
      this.#totals.set(program, { steps, ms });
      return;
    }
    const kept = total.ms > WINDOW_MS || total.steps > WINDOW_STEPS ? 0.5 : 1;
    total.steps = kept * total.steps + steps;
    total.ms = kept * total.ms + ms;
  }

  stepMs(program: number): number | undefined {
    const total = this.#totals.peek(program);
    return total && total.ms / Math.max(total.steps, 1);
  }

  isHeavy(program: number): boolean {
    const total = this.#totals.peek(program);
    return total !== undefined && total.ms >= EVIDENCE_MS + BREAK_EVEN_MS * total.steps;
  }

  /** Whether restoring a state in another executor would cost more than a few of its steps. */
  isCostlyToMove(program: number, storedBytes: number): boolean {
    return restoreMs(storedBytes) > STEPS_PER_MOVE * Math.max(this.stepMs(program) ?? 0, BREAK_EVEN_MS);
  }
}

export function restoreMs(storedBytes: number): number {
  return storedBytes / RESTORED_BYTES_PER_MS;
}
