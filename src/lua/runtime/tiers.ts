/**
 * Decides whether a function is interpreted or runs as generated code, and moves a call between the two.
 *
 * Code is generated for one way in: a call, or a point at which a loop is hot or frames are often resumed. It assumes
 * what the profile shows. Where that fails it exits to the interpreter, which widens the profile; and once exits have
 * cost about as much as new code would, it is replaced.
 */
import type { Exit } from "../generator/exits.ts";
import { generate } from "../generator/generate.ts";
import { Liveness } from "../generator/liveness.ts";
import { Activation } from "../interpreter/activation.ts";
import { Interpreter } from "../interpreter/interpreter.ts";
import { kindOf } from "../interpreter/profile.ts";
import { replacesCaller } from "./calls.ts";
import type { Frame } from "./frame.ts";
import { hasten, meter } from "./meter.ts";
import { float, joinHalves } from "./numbers.ts";
import type { Prototype } from "./prototype.ts";
import { saveFrame, UNWIND } from "./unwind.ts";
import { type Code, type LuaFunction, type LuaValue, NO_VALUES, type Results, type Slot } from "./value.ts";
import { vm } from "./vm.ts";

/** The JS stack that one interpreted call takes. */
const INTERPRETER_WORDS = 150;
/** What going into the interpreter costs, as fuel. */
const ENTRY_HEAT = 30;
/** Nothing can pause while code is generated. */
const MAX_CALLEES = 12;
const ENTRY_POINT = 1;
/** Of one call or one turn of a loop, and the exits of its code. */
const USUAL_FUEL = 60;
const USUAL_EXITS = 30;

/** Code that is entered at a point gives an activation back to exit, so that no exit deepens the JS stack. */
type PointCode = (this: LuaFunction, slots: readonly Slot[], input: Results) => Results | Activation;

interface Version {
  readonly entry: number;
  code: unknown;
  exits: readonly Exit[];
  /** The fuel that its exits have left to the interpreter, and how much of that is borne. */
  waste: number;
  readonly tolerance: number;
}

export class Tiers {
  readonly #prototype: Prototype;
  readonly #hotFuel: number;
  readonly #interpreter: Interpreter;
  /** These two are by entry. */
  readonly #versions: (Version | undefined)[];
  readonly #heats: number[];
  #knownLiveness: Liveness | undefined = undefined;
  /** The version that the next activation has left. */
  #left: Version | undefined = undefined;

  constructor(prototype: Prototype) {
    this.#prototype = prototype;
    this.#hotFuel = prototype.program.hotFuel;
    this.#interpreter = new Interpreter(prototype, (activation, point) => this.#isLoopHot(activation, point));
    this.#versions = Array.from({ length: prototype.ir.points.length + 1 }, () => undefined);
    this.#heats = this.#versions.map(() => 0);
  }

  /** Takes over `args`. */
  call(closure: LuaFunction, args: LuaValue[]): Results {
    const prototype = this.#prototype;
    if (this.#versions[0] === undefined && this.#heats[0] > this.#hotFuelAt(ENTRY_POINT)) this.#generate(0);
    if (this.#versions[0] !== undefined) {
      closure.code = prototype.code;
      return closure.code(...args);
    }
    const { parameterCount, isVararg } = prototype.ir;
    const slots: Slot[] = [];
    for (let position = 0; position < parameterCount; position++) slots.push(args[position]);
    if (isVararg) slots.push(args.slice(parameterCount));
    this.#heats[0] += ENTRY_HEAT;
    return this.#finish(new Activation(closure, slots, 0, NO_VALUES), meter.depth);
  }

  resume({ callee, point, slots }: Frame, input: Results): Results {
    const { depth } = meter;
    const version = this.#versions[point] ?? this.#warm(point, slots);
    const outcome =
      version === undefined
        ? new Activation(callee, slots.slice(), this.#interpreter.flow.resumePcs[point], input)
        : (version.code as PointCode).call(callee, slots, input);
    return outcome instanceof Activation ? this.#finish(outcome, depth) : outcome;
  }

  get #liveness(): Liveness {
    const { program, ir } = this.#prototype;
    this.#knownLiveness ??= new Liveness(program.ir.functions, ir, this.#interpreter.flow);
    return this.#knownLiveness;
  }

  #warm(point: number, slots: readonly Slot[]): Version | undefined {
    this.#heats[point] += ENTRY_HEAT;
    if (this.#heats[point] <= this.#hotFuel) return undefined;
    this.#noteSlots(point, slots);
    return this.#generate(point);
  }

  /** Long code takes longer to generate, so it must have run for longer. */
  #hotFuelAt(point: number): number {
    return this.#hotFuel * Math.max(1, this.#interpreter.flow.fuelAt(point) / USUAL_FUEL);
  }

  #isLoopHot(activation: Activation, point: number): boolean {
    if (this.#versions[point] !== undefined) return true;
    if (activation.heat <= this.#hotFuelAt(point)) return false;
    this.#noteSlots(point, activation.slots);
    this.#generate(point);
    // A function that is called seldom and loops for long needs no other code.
    activation.heat = 0;
    return true;
  }

  #finish(first: Activation, depth: number): Results {
    const { variables } = this.#interpreter.profile;
    for (let activation = first; ; ) {
      const left = this.#left;
      const { closure, slots } = activation;
      this.#left = undefined;
      if (activation.startPc === 0)
        for (let slot = 0; slot < slots.length; slot++) variables[slot] |= kindOf(slots[slot]);
      activation.depth = depth + INTERPRETER_WORDS;
      const results = this.#interpreter.run(activation);
      if (left !== undefined) this.#blame(left, activation.heat + ENTRY_HEAT);
      else if (activation.startPc === 0) this.#heats[0] += activation.heat;
      const version = activation.hotPoint === 0 ? undefined : this.#versions[activation.hotPoint];
      if (version === undefined) return results;
      meter.depth = activation.depth;
      const outcome = (version.code as PointCode).call(closure, slots, NO_VALUES);
      if (!(outcome instanceof Activation)) return outcome;
      activation = outcome;
    }
  }

  #blame(version: Version, heat: number): void {
    version.waste += heat;
    const borne = version.tolerance * Math.max(1, version.exits.length / USUAL_EXITS) ** 2;
    if (version.waste <= borne || this.#versions[version.entry] !== version) return;
    const { failures } = this.#interpreter.profile;
    const most = version.exits.reduce((count, { failureCount }) => Math.max(count, failureCount), 1);
    for (const { pc, failureCount } of version.exits)
      if (2 * failureCount >= most && failures[pc] < 0xff) failures[pc]++;
    this.#generate(version.entry, 2 * version.tolerance);
  }

  /** V8 inlines a call only if it has always led to the same code, so the functions that it calls get theirs too. */
  #generate(entry: number, tolerance = this.#hotFuel): Version {
    const waiting = [...this.#generateAlone(entry, tolerance)];
    for (let left = MAX_CALLEES, next = 0; left > 0 && next < waiting.length; next++) {
      const { tiers } = waiting[next];
      if (tiers.#versions[0] !== undefined || tiers.#heats[0] === 0) continue;
      waiting.push(...tiers.#generateAlone(0, this.#hotFuel));
      left--;
    }
    hasten(meter.fuel);
    return this.#versions[entry] as Version;
  }

  /** Gives the functions that the code expects to call. */
  #generateAlone(entry: number, tolerance: number): Iterable<Prototype> {
    const prototype = this.#prototype;
    const { flow, profile } = this.#interpreter;
    const subject = { prototype, flow, profile, liveness: this.#liveness };
    const version: Version = { entry, code: undefined, exits: [], waste: 0, tolerance };
    const { code, exits, callees } = generate(subject, entry, this.#leave.bind(this, version));
    version.code = code;
    version.exits = exits;
    this.#versions[entry] = version;
    if (entry === 0) prototype.code = code as Code;
    return callees;
  }

  #leave(
    version: Version,
    closure: LuaFunction | undefined,
    which: number,
    parts: Slot[],
    depth: number,
    inherited?: readonly Slot[],
  ): Results | Activation {
    if (closure === undefined) return undefined;
    const exit = version.exits[which];
    const slots = inherited === undefined ? [] : inherited.slice();
    let position = 0;
    for (const { slot, type } of exit.variables) {
      const part = parts[position++];
      if (type.tag === "wide") slots[slot] = joinHalves(parts[position++] as number, part as number);
      else if (type.tag === "float" || (type.tag === "number" && parts[position++]))
        slots[slot] = float(part as number);
      else slots[slot] = part;
    }
    const results = (
      exit.resultCount === 1 ? parts[position] : parts.slice(position, position + exit.resultCount)
    ) as Results;
    const isUnwinding = exit.kind === "tail" || exit.kind === "save" || results === UNWIND;
    if (isUnwinding && vm.signal !== "pause") this.#noteSuspension(version, exit);
    if (exit.kind === "tail" && replacesCaller(results as LuaFunction)) return UNWIND;
    if (isUnwinding) {
      return saveFrame(closure, exit.point, slots.slice(0, this.#prototype.ir.points[exit.point - 1].slotCount));
    }
    exit.failureCount++;
    if (exit.kind === "results" && exit.point === version.entry) this.#noteSlots(exit.point, slots);
    const activation = new Activation(closure, slots, exit.pc, results);
    this.#left = version;
    if (version.entry !== 0) return activation;
    closure.code = this.#prototype.code;
    return this.#finish(activation, depth);
  }

  #noteSuspension(version: Version, { pc }: Exit): void {
    const { flow, profile } = this.#interpreter;
    const instruction = flow.instructions[pc - 1];
    if (instruction.op !== "call") return;
    profile.of(instruction).hasSuspended = true;
    this.#blame(version, ENTRY_HEAT);
  }

  /** A frame may come from another process, with values that this one has never seen assigned. */
  #noteSlots(point: number, slots: readonly Slot[]): void {
    const { ir } = this.#prototype;
    const { flow, profile } = this.#interpreter;
    for (const index of this.#liveness.before(flow.resumePcs[point]))
      profile.variables[index] |= kindOf(slots[ir.variables[index].slot]);
  }
}
