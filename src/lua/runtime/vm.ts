/** The state of the step that is running. Steps are synchronous, so one record a thread serves them all. */
import type { LuaCoroutine } from "./coroutine.ts";
import type { LuaError } from "./errors.ts";
import type { Frame } from "./frame.ts";
import type { LuaTable } from "./table.ts";
import type { HeapObject, LuaFunction, LuaValue, Results } from "./value.ts";

/** What the embedder gives a step. Natives of its own may ask for more. */
export interface Host {
  /** Takes one printed line, as bytes. */
  log(line: string): void;
}

/** Everything that belongs to one continuation. */
export interface World {
  readonly root: LuaCoroutine;
  readonly stringMetatable: LuaTable;
  /** 32-bit words that are saved with the state: two of seed, until `math.random` replaces them with its own. */
  random: number[];
  lastObjectId: number;
  libraryTable(name: string): LuaTable;
  libraryConstant(name: string): LuaValue;
  /** A new closure of the named module's chunk, if the program has it. */
  moduleFunction(name: string): LuaFunction | undefined;
  /** Throws if more is reachable than the memory limit allows. `extra` holds frames that no coroutine does. */
  takeCensus(extra: Frame | undefined): void;
  isCensusDue(): boolean;
}

/** Why the JS stack is unwinding. */
export type Signal = "error" | "yield" | "wait" | "pause";

interface Vm {
  world: World;
  host: Host;
  current: LuaCoroutine;
  signal: Signal;
  error: LuaError | undefined;
  yielded: Results;
  request: unknown;
  /** The frames saved since the unwinding began, outermost first: until a driver takes them, `caller` points inwards. */
  unwound: Frame | undefined;
  /** How many calls on the JS stack cannot be saved, and what made the innermost. */
  barrierCount: number;
  barrier: string;
  /** Barriers and running coroutines: each takes JS stack that unwinding cannot give back. */
  nesting: number;
  /** Changes with every call behind a barrier, by which the interpreter tells that a metamethod has run. */
  nestedCallCount: number;
  /** How many `__close` handlers are on the JS stack. */
  handlerCount: number;
  /** Whether to pause at every point, so that the state can be saved there. */
  isSingleStep: boolean;
}

const OUTSIDE_A_STEP = undefined as never;

export const vm: Vm = {
  world: OUTSIDE_A_STEP,
  host: OUTSIDE_A_STEP,
  current: OUTSIDE_A_STEP,
  signal: "pause",
  error: undefined,
  yielded: undefined,
  request: undefined,
  unwound: undefined,
  barrierCount: 0,
  barrier: "",
  nesting: 0,
  nestedCallCount: 0,
  handlerCount: 0,
  isSingleStep: false,
};

/** Lets go of the last step's values. */
export function clearVm(): void {
  vm.world = vm.host = vm.current = OUTSIDE_A_STEP;
  vm.error = vm.yielded = vm.request = vm.unwound = undefined;
  vm.barrierCount = vm.nesting = 0;
  vm.isSingleStep = false;
}

export function host<Given extends Host = Host>(): Given {
  return vm.host as Given;
}

/** The running continuation's copy of a module's table. */
export function libraryTable(name: string): LuaTable {
  return vm.world.libraryTable(name);
}

/** A native by its name, whatever the program has done to the library's tables. */
export function libraryConstant(name: string): LuaValue {
  return vm.world.libraryConstant(name);
}

export function moduleFunction(name: string): LuaFunction | undefined {
  return vm.world.moduleFunction(name);
}

export function idOf(object: HeapObject, world: World): number {
  if (object.id === 0) object.id = ++world.lastObjectId;
  return object.id;
}
