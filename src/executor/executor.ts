import { type LuaProgram, LuaState } from "../lua/index.ts";
import { loadProgram } from "./library.ts";
import type { StepLimits } from "./limits.ts";
import type { TaskPacket } from "./packet.ts";
import { isFinished, type Pace, type StepProgress, whenDone } from "./progress.ts";
import { RecentCache } from "./recent-cache.ts";
import { runStep } from "./run-step.ts";
import { StepHost } from "./step-host.ts";
import { type Place, type Warm, WarmStates } from "./warm-states.ts";

/** Loaded programs are weighed by the length of their IR, and a fixed amount for the code made from it. */
const PROGRAM_CACHE_BYTES = 16 * 2 ** 20;
const PROGRAM_OVERHEAD_BYTES = 32 * 2 ** 10;

/** Takes a task packet and gives back intents. It touches no database, and is never the authority. */
export class Executor {
  readonly #limits: StepLimits;
  readonly #now: () => number;
  readonly #states: WarmStates;
  readonly #programs = new RecentCache<number, LuaProgram>(PROGRAM_CACHE_BYTES);

  constructor(limits: StepLimits, now: () => number) {
    this.#limits = limits;
    this.#now = now;
    this.#states = new WarmStates(limits.warmBytes, now);
  }

  /** The stored size of the state that it holds for this place, if it holds one. */
  heldBytes(place: Place): number | undefined {
    return this.#states.at(place)?.storedBytes;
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
    this.#states.forget(key);
  }

  forgetAll(): void {
    this.#states.forgetAll();
  }

  /** Throws if the packet's program or state cannot be read. The state must then be forgotten. */
  run(packet: TaskPacket, pace: Pace): StepProgress {
    const { key, cursor, epoch } = packet;
    const { state, storedBytes, isAdmitted } = this.#states.at(packet) ?? this.#load(packet);
    const progress = runStep(state, new StepHost(packet, this.#limits, this.#now), pace);
    // A state in the middle of a step is that of no cursor.
    if (!isFinished(progress)) this.forget(key);
    return whenDone(progress, (result) => {
      const { outcome } = result;
      if (outcome.kind === "waiting" && outcome.state !== undefined) {
        const { bytes, isBase } = outcome.state;
        const totalBytes = bytes.length + (isBase ? 0 : storedBytes);
        const warm = { state, cursor: cursor + 1, epoch, storedBytes: totalBytes, isAdmitted };
        this.#states.offer(key, warm, outcome.wait);
      } else {
        this.forget(key);
      }
      return result;
    });
  }

  #load(packet: TaskPacket): Omit<Warm, "cursor" | "epoch"> {
    const { cursor, chunks = [] } = packet;
    const program = this.#programOf(packet);
    const state =
      cursor === 0 ? LuaState.start(program, String(packet.seed), chunks[0]) : LuaState.restore(program, chunks);
    return { state, storedBytes: chunks.reduce((sum, chunk) => sum + chunk.length, 0), isAdmitted: false };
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
