// The executor is never the authority. A state that it keeps is good for one cursor only, and the scheduler tells
// it to forget the state of any step that did not commit.

import { type LuaProgram, LuaState } from "../lua/index.ts";
import { loadProgram } from "./library.ts";
import type { StepLimits } from "./limits.ts";
import type { TaskPacket } from "./packet.ts";
import { type StepProgress, whenDone } from "./progress.ts";
import { RecentCache } from "./recent-cache.ts";
import { runStep } from "./run-step.ts";
import { StepHost } from "./step-host.ts";

/** Loaded programs are weighed by the length of their IR, and a fixed amount for the code made from it. */
const PROGRAM_CACHE_BYTES = 16 * 2 ** 20;
const PROGRAM_OVERHEAD_BYTES = 32 * 2 ** 10;

/** A state in memory is taken to need this much, and so many times its stored size. */
const STATE_OVERHEAD_BYTES = 4 * 2 ** 10;
const STATE_EXPANSION = 4;

interface Warm {
  readonly state: LuaState;
  readonly cursor: number;
  /** Its base and deltas together. */
  readonly storedBytes: number;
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

  holdsState(key: number, cursor: number): boolean {
    return this.#states.peek(key)?.cursor === cursor;
  }

  holdsProgram(program: number): boolean {
    return this.#programs.peek(program) !== undefined;
  }

  forget(key: number): void {
    this.#states.delete(key);
  }

  /**
   * With `burstMs`, a step that computes for longer pauses. Throws if the packet's program or state cannot be read.
   * The state must then be forgotten.
   */
  run(packet: TaskPacket, burstMs?: number): StepProgress {
    const { key, cursor } = packet;
    const held = this.#states.peek(key);
    const { state, storedBytes } = held?.cursor === cursor ? held : this.#load(packet);
    const progress = runStep(state, new StepHost(packet, this.#limits, this.#now), burstMs);
    // A state in the middle of a step is that of no cursor.
    if ("proceed" in progress) this.forget(key);
    return whenDone(progress, (result) => {
      const { outcome } = result;
      if (outcome.kind === "waiting" && outcome.state !== undefined) {
        const { bytes, isBase } = outcome.state;
        const warm = { state, cursor: cursor + 1, storedBytes: bytes.length + (isBase ? 0 : storedBytes) };
        this.#states.set(key, warm, STATE_OVERHEAD_BYTES + STATE_EXPANSION * warm.storedBytes);
      } else {
        this.forget(key);
      }
      return result;
    });
  }

  #load(packet: TaskPacket): Warm {
    const { cursor, chunks = [] } = packet;
    const program = this.#programOf(packet);
    const state =
      cursor === 0 ? LuaState.start(program, String(packet.seed), chunks[0]) : LuaState.restore(program, chunks);
    return { state, cursor, storedBytes: chunks.reduce((sum, chunk) => sum + chunk.length, 0) };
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
