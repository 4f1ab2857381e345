// The executor is never the authority. A state that it keeps is good for one cursor, under the lease that follows the
// one which made it. Whatever takes a lease away raises the epoch, so the state of an overtaken step is never resumed.
// A step that ran ahead had no lease, so the scheduler must have its state forgotten if it did not commit.

import { type LuaProgram, LuaState } from "../lua/index.ts";
import { loadProgram } from "./library.ts";
import type { StepLimits } from "./limits.ts";
import type { TaskPacket } from "./packet.ts";
import { isFinished, type Pace, type StepProgress, whenDone } from "./progress.ts";
import { RecentCache } from "./recent-cache.ts";
import { runStep } from "./run-step.ts";
import { StepHost } from "./step-host.ts";

/** Loaded programs are weighed by the length of their IR, and a fixed amount for the code made from it. */
const PROGRAM_CACHE_BYTES = 16 * 2 ** 20;
const PROGRAM_OVERHEAD_BYTES = 32 * 2 ** 10;

/** A state in memory is taken to need this much, and so many times its stored size. */
const STATE_OVERHEAD_BYTES = 4 * 2 ** 10;
const STATE_EXPANSION = 4;

type Place = Pick<TaskPacket, "key" | "cursor" | "epoch">;

/** A state that is kept for a next step. */
export interface Held {
  readonly cursor: number;
  /** Of the step that made it. */
  readonly epoch: number;
  /** Its base and deltas together. */
  readonly storedBytes: number;
}

interface Warm extends Held {
  readonly state: LuaState;
}

/** Steps that run ahead of their receipts share an epoch. Only 32 bits of an epoch reach a thread. */
export function servesAt<Kept extends Held>(held: Kept | undefined, { cursor, epoch }: Place): held is Kept {
  return held?.cursor === cursor && (epoch - held.epoch) >>> 0 <= 1;
}

/** Takes a task packet and gives back intents. It touches no database. */
export class Executor {
  readonly #limits: StepLimits;
  readonly #now: () => number;
  readonly #states: RecentCache<number, Warm>;
  readonly #programs = new RecentCache<number, LuaProgram>(PROGRAM_CACHE_BYTES);

  constructor(limits: StepLimits, now: () => number) {
    this.#limits = limits;
    this.#now = now;
    this.#states = new RecentCache(limits.warmBytes);
  }

  /** The stored size of the state that it holds for this place, if it holds one. */
  heldBytes(place: Place): number | undefined {
    const held = this.#states.peek(place.key);
    return servesAt(held, place) ? held.storedBytes : undefined;
  }

  holdsProgram(program: number): boolean {
    return this.#programs.peek(program) !== undefined;
  }

  /** Whether the packet brings all that is not held here. */
  canRun(packet: TaskPacket): boolean {
    if (this.heldBytes(packet) !== undefined) return true;
    const hasProgram = packet.ir !== undefined || this.holdsProgram(packet.program);
    return hasProgram && (packet.chunks !== undefined || (packet.cursor === 0 && !packet.isForked));
  }

  forget(key: number): void {
    this.#states.delete(key);
  }

  /** Throws if the packet's program or state cannot be read. The state must then be forgotten. */
  run(packet: TaskPacket, pace: Pace): StepProgress {
    const { key, cursor, epoch } = packet;
    const held = this.#states.peek(key);
    const { state, storedBytes } = servesAt(held, packet) ? held : this.#load(packet);
    const progress = runStep(state, new StepHost(packet, this.#limits, this.#now), pace);
    // A state in the middle of a step is that of no cursor.
    if (!isFinished(progress)) this.forget(key);
    return whenDone(progress, (result) => {
      const { outcome } = result;
      if (outcome.kind === "waiting" && outcome.state !== undefined) {
        const { bytes, isBase } = outcome.state;
        const warm = { state, cursor: cursor + 1, epoch, storedBytes: bytes.length + (isBase ? 0 : storedBytes) };
        this.#states.set(key, warm, STATE_OVERHEAD_BYTES + STATE_EXPANSION * warm.storedBytes);
      } else {
        this.forget(key);
      }
      return result;
    });
  }

  #load(packet: TaskPacket): Pick<Warm, "state" | "storedBytes"> {
    const { cursor, chunks = [] } = packet;
    const program = this.#programOf(packet);
    const state =
      cursor === 0 ? LuaState.start(program, String(packet.seed), chunks[0]) : LuaState.restore(program, chunks);
    return { state, storedBytes: chunks.reduce((sum, chunk) => sum + chunk.length, 0) };
  }

  #programOf({ program: key, ir = "" }: TaskPacket): LuaProgram {
    let program = this.#programs.get(key);
    if (program === undefined) {
      program = loadProgram(ir);
      this.#programs.set(key, program, ir.length + PROGRAM_OVERHEAD_BYTES);
    }
    return program;
  }
}
