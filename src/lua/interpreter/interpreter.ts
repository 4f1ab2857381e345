/**
 * Runs a function until it is hot, and takes over wherever generated code gives up. Each instruction becomes a JS
 * closure when it is first reached, so code that never runs costs next to nothing.
 */
import type { CallStatement, Statement } from "../compiler/ir.ts";
import { setIndex } from "../runtime/access.ts";
import { callable, replacesCaller, spreadCall } from "../runtime/calls.ts";
import { closeLast, openClosable } from "../runtime/closing.ts";
import { forContinues, forNext, prepareFor } from "../runtime/loops.ts";
import { hasten, meter } from "../runtime/meter.ts";
import type { Prototype } from "../runtime/prototype.ts";
import { fail, siteAt, siteOf } from "../runtime/site.ts";
import { fillTable, newCell, pauseAfter } from "../runtime/support.ts";
import type { LuaTable } from "../runtime/table.ts";
import { isPauseDue, saveFrame, UNWIND } from "../runtime/unwind.ts";
import {
  type Cell,
  isTruthy,
  LuaFunction,
  type LuaNumber,
  type LuaValue,
  listOf,
  NO_VALUES,
  type Results,
  type Slot,
} from "../runtime/value.ts";
import { vm } from "../runtime/vm.ts";
import type { Activation } from "./activation.ts";
import { Evaluators } from "./evaluators.ts";
import { Flow, type Instruction } from "./flow.ts";
import { kindOf, noted, Profile, Trait } from "./profile.ts";

/** Gives the next `pc`. */
type Action = (activation: Activation) => number;
type Setter = (slots: Slot[], value: Slot) => void;

const STOP = -1;
/** A unit of fuel takes about this many times as long here, so the clock must be read that much sooner. */
const SLOWNESS = 30;

export class Interpreter {
  readonly flow: Flow;
  readonly profile: Profile;
  readonly #prototype: Prototype;
  readonly #evaluators: Evaluators;
  readonly #actions: (Action | undefined)[];
  readonly #isHot: (activation: Activation, point: number) => boolean;

  /** A run stops at any turn of a loop of which `isHot` says so. */
  constructor(prototype: Prototype, isHot: (activation: Activation, point: number) => boolean) {
    this.flow = new Flow(prototype.ir);
    this.profile = new Profile(prototype.ir.variables.length, this.flow.instructions.length);
    this.#prototype = prototype;
    this.#evaluators = new Evaluators(prototype, this.profile);
    this.#actions = this.flow.instructions.map(() => undefined);
    this.#isHot = isHot;
  }

  /** Gives the function's results, unless it leaves a `hotPoint`. */
  run(activation: Activation): Results {
    const actions = this.#actions;
    const { traits } = this.profile;
    try {
      for (let pc = activation.startPc; pc !== STOP; ) {
        const { nestedCallCount } = vm;
        const instruction = this.flow.instructions[pc];
        actions[pc] ??= this.#actionOf(instruction, pc + 1);
        traits[pc] |= Trait.HAS_RUN;
        const next = (actions[pc] as Action)(activation);
        if (vm.nestedCallCount !== nestedCallCount) traits[pc] |= Trait.CALLS_METAMETHODS;
        pc = next;
      }
      return activation.results;
    } catch (thrown) {
      return fail(thrown, activation.closure, this.#prototype.ir, activation.site);
    }
  }

  #actionOf(instruction: Instruction, next: number): Action {
    const { ir } = this.#prototype;
    const evaluators = this.#evaluators;
    const slotOf = (variable: number): number => ir.variables[variable].slot;
    const then =
      (work: (activation: Activation) => void): Action =>
      (activation) => {
        work(activation);
        return next;
      };
    switch (instruction.op) {
      case "assign": {
        const value = evaluators.of(instruction.value);
        const { slot, holds } = ir.variables[instruction.variable];
        if (holds === "cell") return then((activation) => (activation.slots[slot] as Cell).set(value(activation)));
        const set = this.#setter(instruction.variable);
        return then((activation) => set(activation.slots, value(activation)));
      }
      case "assignUpvalue": {
        const value = evaluators.of(instruction.value);
        return then((activation) => (activation.closure.upvalues[instruction.upvalue] as Cell).set(value(activation)));
      }
      case "box": {
        const set = this.#setter(instruction.variable);
        return then(({ slots }) => set(slots, newCell(slots[slotOf(instruction.from)] as LuaValue)));
      }
      case "store":
        return then(this.#store(instruction));
      case "fill": {
        const list = evaluators.ofList(instruction.list);
        const slot = slotOf(instruction.table);
        return then((activation) =>
          fillTable(activation.slots[slot] as LuaTable, instruction.firstIndex, list(activation)),
        );
      }
      case "return": {
        const list = evaluators.ofList(instruction.list);
        return (activation) => stop(activation, list(activation));
      }
      case "call":
        return this.#call(instruction, next);
      case "results": {
        if (instruction.into === "return") return () => STOP;
        const setters = instruction.into.map((variable) => this.#setter(variable));
        if (ir.variables[instruction.into[0]]?.holds === "list")
          return then(({ slots, results }) => setters[0](slots, results));
        const following = this.flow.instructions[next];
        return (activation) => {
          const { slots } = activation;
          const values = listOf(activation.results);
          // The nil that ends a loop is no value of its variables.
          if (following.op === "forControl" && values[0] === undefined) return following.target.pc;
          for (let position = 0; position < setters.length; position++) setters[position](slots, values[position]);
          return next;
        };
      }
      case "openClosable":
      case "close": {
        const slot = slotOf(instruction.variable);
        const site = siteOf(ir, instruction);
        return (activation) => {
          const value = activation.slots[slot] as LuaValue;
          if (!isTruthy(value)) return next;
          activation.site = site;
          meter.depth = activation.depth;
          if (instruction.op === "openClosable") openClosable(value);
          else if (pauseAfter(closeLast()) === UNWIND) return this.#save(activation, instruction.point);
          return next;
        };
      }
      case "check":
        return this.#check(instruction, next);
      case "jump":
        return () => instruction.target.pc;
      case "test": {
        const condition = evaluators.of(instruction.condition);
        return (activation) => (isTruthy(condition(activation)) ? next : instruction.target.pc);
      }
      case "forControl": {
        const key = slotOf((instruction.loop.call.into as number[])[0]);
        const set = this.#setter(instruction.loop.control);
        return then(({ slots }) => set(slots, slots[key]));
      }
      default:
        return this.#numericFor(instruction, next);
    }
  }

  #numericFor(instruction: Instruction & { op: "forPrepare" | "forTest" | "forNext" }, next: number): Action {
    const { loop } = instruction;
    const variables = [loop.counter, loop.limit, loop.step];
    const [counter, limit, step] = variables.map((index) => this.#prototype.ir.variables[index].slot);
    const setters = variables.map((index) => this.#setter(index));
    const site = siteAt(loop.line);
    return (activation) => {
      const slots = activation.slots as LuaNumber[];
      if (instruction.op === "forTest") {
        return forContinues(slots[counter], slots[limit], slots[step]) ? next : instruction.target.pc;
      }
      if (instruction.op === "forNext") {
        const value = forNext(slots[counter], slots[limit], slots[step]);
        if (value === undefined) activation.slots[counter] = value;
        else setters[0](slots, value);
        return next;
      }
      activation.site = site;
      const prepared = prepareFor(slots[counter], slots[limit], slots[step]);
      for (let position = 0; position < prepared.length; position++) setters[position](slots, prepared[position]);
      return next;
    };
  }

  #setter(variable: number): Setter {
    const { slot } = this.#prototype.ir.variables[variable];
    const { variables } = this.profile;
    return (slots, value) => {
      variables[variable] |= kindOf(value);
      slots[slot] = value;
    };
  }

  #store(statement: Statement & { op: "store" }): (activation: Activation) => void {
    const operands = this.#evaluators.ofAll([statement.object, statement.key, statement.value]);
    const isField = statement.key.op === "string";
    const access = this.profile.accessOf(statement);
    const site = siteOf(this.#prototype.ir, statement);
    return (activation) => {
      const values = operands(activation);
      activation.site = site;
      if (isField) access.noteField(values[0], values[1] as string);
      else access.noteElement(values[0], values[1]);
      setIndex(values[0], values[1], values[2], isField);
    };
  }

  #call(statement: CallStatement, next: number): Action {
    const callee = this.#evaluators.of(statement.callee);
    const list = this.#evaluators.ofList(statement.list);
    const site = siteOf(this.#prototype.ir, statement);
    const observation = this.profile.of(statement);
    return (activation) => {
      const value = callee(activation);
      const args = listOf(list(activation));
      activation.site = site;
      const target = value instanceof LuaFunction ? value : callable(value);
      observation.callee = noted(observation.callee, target.definition);
      meter.depth = activation.depth;
      // What the callee does is no trait of this instruction's.
      const { nestedCallCount } = vm;
      const results = pauseAfter(spreadCall(target, args));
      vm.nestedCallCount = nestedCallCount;
      if (results !== UNWIND) {
        observation.kinds |= kindOf(results);
        activation.results = results;
        return next;
      }
      observation.hasSuspended ||= vm.signal !== "pause";
      return statement.into === "return" && replacesCaller(target)
        ? stop(activation, UNWIND)
        : this.#save(activation, statement.point);
    };
  }

  #check({ point, fuel, isLoop }: Instruction & { op: "check" }, next: number): Action {
    const site = siteAt(this.#prototype.ir.points[point - 1].line);
    return (activation) => {
      activation.site = site;
      activation.heat += fuel;
      meter.fuel -= fuel;
      hasten(SLOWNESS * fuel);
      if (isPauseDue(isLoop ? 0 : activation.depth)) return this.#save(activation, point);
      if (!isLoop || !this.#isHot(activation, point)) return next;
      activation.hotPoint = point;
      return stop(activation, NO_VALUES);
    };
  }

  #save(activation: Activation, point: number): number {
    const { slotCount } = this.#prototype.ir.points[point - 1];
    return stop(activation, saveFrame(activation.closure, point, activation.slots.slice(0, slotCount)));
  }
}

function stop(activation: Activation, results: Results): number {
  activation.results = results;
  return STOP;
}
