import { closeAbove } from "../runtime/closing.ts";
import { drive } from "../runtime/driver.ts";
import { LimitError, type LuaError, Overrun } from "../runtime/errors.ts";
import { Frame } from "../runtime/frame.ts";
import {
  type Allowance,
  type Balance,
  isBurstOver,
  limitPatience,
  meter,
  readBalance,
  startMeter,
  stopMeter,
} from "../runtime/meter.ts";
import { START } from "../runtime/resume.ts";
import { LuaTable } from "../runtime/table.ts";
import { raise, toLuaError, UNWIND } from "../runtime/unwind.ts";
import { type LuaValue, listOf, NO_VALUES, type Results } from "../runtime/value.ts";
import { clearVm, type Host, vm } from "../runtime/vm.ts";
import { findReachable } from "./census.ts";
import type { SavedState } from "./chain.ts";
import { describeFailure, type Failure } from "./failure.ts";
import { Heap } from "./heap.ts";
import { describeStack, isInCloseHandler, type StackEntry } from "./inspect.ts";
import { dropFramesAbove, raiseInInnermost } from "./interrupt.ts";
import type { LuaProgram } from "./program.ts";
import { StateReader } from "./state-reader.ts";

export const DEFAULT_MEMORY_BYTES = 256 * 2 ** 20;

export interface StepOptions extends Allowance {
  readonly host: Host;
}

export interface RunOptions extends StepOptions {
  /** The program's arguments, or the results of the call that waited. A `LuaError` that it throws is raised there. */
  readonly input: () => LuaValue[];
}

export type Outcome =
  | { readonly kind: "returned"; readonly values: LuaValue[] }
  | { readonly kind: "waiting"; readonly request: unknown }
  /** Its burst is over, or it was loaded with `isSingleStep`. Nothing is to be committed; `proceed` goes on. */
  | { readonly kind: "paused"; readonly balance: Balance }
  | { readonly kind: "closed" }
  /** It could not pause within `patienceMs`. The state is garbage, and the step must run again from the last save. */
  | { readonly kind: "overran" }
  | Failure;

/** One continuation, held in memory between its steps. */
export class LuaState {
  readonly #heap: Heap;

  private constructor(heap: Heap) {
    this.#heap = heap;
  }

  /**
   * Starts the program, or with a `base` from `forkState`, that function; the first save may then be a delta on the
   * base. `seed` decides what `math.random` gives.
   */
  static start(program: LuaProgram, seed: string, base?: Uint8Array): LuaState {
    const state = base === undefined ? new LuaState(new Heap(program)) : LuaState.restore(program, [base]);
    const heap = state.#heap;
    heap.random = [seedWord(seed, 0x9e3779b1), seedWord(seed, 0x85ebca6b)];
    heap.root.top ??= new Frame(START, 0, [heap.moduleFunction(undefined)]);
    heap.root.frameCount = 1;
    return state;
  }

  /** Takes a base and its deltas, in order. Throws a `DamagedStateError` if they do not fit the program. */
  static restore(program: LuaProgram, chunks: readonly Uint8Array[]): LuaState {
    meter.allocatedBytes = 0;
    const heap = new Heap(program);
    new StateReader(heap).readChain(chunks);
    // Tables, cells and closures have counted themselves; strings have not.
    heap.allocatedBytes = chunks.reduce((bytes, chunk) => bytes + 4 * chunk.length, meter.allocatedBytes);
    return new LuaState(heap);
  }

  get isClosing(): boolean {
    return this.#heap.isClosing;
  }

  /** Whether it waits inside a `__close` handler, however that was reached. */
  get isInCloseHandler(): boolean {
    return isInCloseHandler(this.#heap.root);
  }

  run(options: RunOptions): Outcome {
    return this.#step(options, () => this.#deliver(options.input));
  }

  proceed(options: StepOptions, balance: Balance): Outcome {
    return this.#step(options, () => NO_VALUES, balance);
  }

  /** Abandons the wait and unwinds as `coroutine.close` does: no `pcall` catches it, and `<close>` handlers run. */
  close(options: StepOptions): Outcome {
    dropFramesAbove(this.#heap.root, () => false);
    this.#heap.isClosing = true;
    return this.#step(options, () => closeAbove(0, undefined, "raise"));
  }

  /**
   * Abandons the wait and raises what `fail` throws at the innermost frame that `isTarget` accepts, or else outside
   * them all. No `pcall` inside that frame catches it.
   */
  raiseAt(isTarget: (frame: Frame) => boolean, fail: () => never, options: StepOptions): Outcome {
    return this.#step(options, () => {
      dropFramesAbove(this.#heap.root, isTarget);
      return this.#deliver(fail);
    });
  }

  /** Every table that the program can still reach. */
  tables(): LuaTable[] {
    const { found } = findReachable([this.#heap.root, ...this.#heap.libraryTables], undefined);
    return found.filter((object) => object instanceof LuaTable);
  }

  /** Runs host code, such as the conversion of a result, under a step's limits and with this state's library. */
  within<Result>(options: StepOptions, work: () => Result, balance?: Balance): Result {
    const heap = this.#heap;
    heap.memoryLimitBytes = options.memoryBytes;
    vm.world = heap;
    vm.host = options.host;
    vm.current = heap.root;
    vm.isSingleStep = heap.program.prototypes.isSingleStep;
    startMeter(options, heap.allocatedBytes, vm.isSingleStep, balance);
    try {
      return work();
    } finally {
      heap.allocatedBytes = meter.allocatedBytes;
      stopMeter();
      clearVm();
    }
  }

  /** Each result must be stored, since the next may be a delta on it. If one is not, drop this state. */
  save(): SavedState {
    return this.#heap.chain.save();
  }

  /** For code that rewrites the state outside any step. */
  get heap(): Heap {
    return this.#heap;
  }

  stack(limit = Number.POSITIVE_INFINITY): StackEntry[] {
    return describeStack(this.#heap.root, limit);
  }

  #step(options: StepOptions, first: () => Results, balance?: Balance): Outcome {
    const work = (): Outcome => {
      limitPatience(options);
      return this.#drive(first);
    };
    try {
      return this.within(options, work, balance);
    } catch (thrown) {
      if (thrown instanceof Overrun) return { kind: "overran" };
      throw thrown;
    }
  }

  /** An error belongs to the call that waited, which may be in a coroutine. */
  #deliver(input: () => LuaValue[]): Results {
    try {
      return input();
    } catch (thrown) {
      return raiseInInnermost(this.#heap.root, toLuaError(thrown));
    }
  }

  #drive(first: () => Results): Outcome {
    const heap = this.#heap;
    const { root } = heap;
    for (let next = first; ; ) {
      meter.depth = 0;
      const results = drive(root, attempt(next));
      if (results !== UNWIND)
        return heap.isClosing ? { kind: "closed" } : { kind: "returned", values: listOf(results) };
      if (vm.signal === "error") {
        const error = vm.error as LuaError;
        if (error instanceof LimitError || root.toClose.length === 0) return describeFailure(error, heap.program.ir);
        next = () => closeAbove(0, error, "raise");
      } else if (heap.isCensusDue() && attempt(() => void heap.takeCensus(undefined)) === UNWIND) {
        next = () => UNWIND;
      } else if (vm.signal === "wait") {
        return { kind: "waiting", request: vm.request };
      } else if (vm.isSingleStep || isBurstOver()) {
        return { kind: "paused", balance: readBalance() };
      } else {
        next = () => NO_VALUES;
      }
    }
  }
}

function attempt(work: () => Results): Results {
  try {
    return work();
  } catch (thrown) {
    return raise(toLuaError(thrown));
  }
}

function seedWord(seed: string, multiplier: number): number {
  let word = multiplier;
  for (let index = 0; index < seed.length; index++) {
    word = Math.imul(word ^ seed.charCodeAt(index), multiplier);
    word ^= word >>> 15;
  }
  return word;
}
