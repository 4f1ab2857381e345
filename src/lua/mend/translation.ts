/**
 * Moves one state from a program to an edited version of it, in place. No Lua code runs. The heap is garbage if this
 * throws, and fit only to be saved if it does not.
 */
import type { Expression, FunctionIr, Upvalue } from "../compiler/ir.ts";
import { loadedModules } from "../library/import.ts";
import { LuaCoroutine } from "../runtime/coroutine.ts";
import { Frame } from "../runtime/frame.ts";
import { float, integer } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import { Cell, LuaFloat, type LuaFunction, type LuaValue, type Slot } from "../runtime/value.ts";
import type { Heap } from "../state/heap.ts";
import type { LuaProgram } from "../state/program.ts";
import { Comparison, type Pair } from "./comparison.ts";
import { type FramePlan, newStores, planFrame, type Store } from "./frame-plan.ts";
import { allFrames, allHoldings, type Closure, framesOf, isClosure, reachableIn } from "./holders.ts";
import type { Local } from "./outline.ts";
import { type Declaration, Mismatch } from "./version.ts";

/** Gives the value that a person has supplied under a name, if they have. */
export type Supply = (name: string) => { value: LuaValue } | undefined;

/** Gives a variable or an upvalue of one function of the new version. */
type Scope = (from: "variable" | "upvalue", index: number) => Slot;

/** Takes the states of one program to another. */
export class Translator {
  readonly comparison: Comparison;
  readonly target: LuaProgram;
  readonly #plans = new Map<string, FramePlan>();
  readonly #stores = new Map<Pair, Store[]>();
  #lostGlobal: Mismatch | null | undefined;

  constructor(source: LuaProgram, target: LuaProgram) {
    this.comparison = new Comparison(source.ir, target.ir);
    this.target = target;
  }

  /** Throws a `Mismatch` unless all that the state can still reach has a certain place in the new version. */
  translate(heap: Heap, supply: Supply): void {
    new Translation(this, heap, supply).run();
  }

  /** A child was given no copy of the globals that only the top level of the old source used. */
  requireSameGlobals(): void {
    this.#lostGlobal ??= findLostGlobal(this.comparison) ?? null;
    if (this.#lostGlobal !== null) throw this.#lostGlobal;
  }

  planOf(from: number, point: number): FramePlan {
    const plan = this.#plans.get(`${from} ${point}`) ?? planFrame(this.comparison, from, point);
    this.#plans.set(`${from} ${point}`, plan);
    return plan;
  }

  newStoresOf(pair: Pair): Store[] {
    const stores = this.#stores.get(pair) ?? newStores(pair, pair.after.entries.length);
    this.#stores.set(pair, stores);
    return stores;
  }
}

class Translation {
  readonly #translator: Translator;
  readonly #comparison: Comparison;
  readonly #heap: Heap;
  readonly #supply: Supply;
  readonly #objects: object[];
  /** What the state holds for each old local that is declared only once; null if its copies differ. */
  #singles: Map<Local, Slot | null> | undefined;
  /** By new local: what frames and closures must share. */
  readonly #shared = new Map<Local, Slot>();
  readonly #upvalues = new Map<Closure, Slot[]>();
  readonly #problems = new Map<object, Mismatch>();

  constructor(translator: Translator, heap: Heap, supply: Supply) {
    this.#translator = translator;
    this.#comparison = translator.comparison;
    this.#heap = heap;
    this.#supply = supply;
    this.#objects = reachableIn(heap);
  }

  run(): void {
    const stacks = new Map<LuaCoroutine, Frame[]>();
    for (const object of this.#objects) {
      try {
        if (isClosure(object)) this.#upvaluesOf(object);
        if (object instanceof LuaCoroutine)
          stacks.set(object, framesOf(object).map(this.#translateFrame, this).reverse());
      } catch (thrown) {
        if (!(thrown instanceof Mismatch) || object === this.#heap.root) throw thrown;
        this.#problems.set(object, thrown);
      }
    }
    this.#catchUpFinishedChunks();

    // Nothing has been replaced so far, since all of the above reads the state as the old program left it.
    for (const [closure, upvalues] of this.#upvalues) {
      const { to } = this.#comparison.pairOf(closure.definition.index);
      Object.assign(closure, { definition: this.#translator.target.prototypes.at(to), upvalues });
    }
    for (const [coroutine, frames] of stacks) {
      for (const [index, frame] of frames.entries()) frame.caller = frames[index - 1];
      coroutine.top = frames.at(-1);
    }
    // What only a deleted local held is no longer part of the state.
    for (const object of this.#problems.size === 0 ? [] : reachableIn(this.#heap)) {
      if (this.#problems.has(object)) throw this.#problems.get(object);
    }
  }

  #upvaluesOf(closure: Closure): Slot[] {
    const known = this.#upvalues.get(closure);
    if (known !== undefined) return known;
    const comparison = this.#comparison;
    const from = closure.definition.index;
    const { to } = comparison.pairOf(from);
    const olds = comparison.before.capturedBy(from);
    const upvalues = comparison.after.capturedBy(to).map((declaration, index) => {
      if (comparison.after.functions[to].upvalues[index].from === "self") return closure;
      const old = comparison.oldDeclaration(from, declaration);
      const source = olds.findIndex(({ local }) => local === old?.local);
      const held = closure.upvalues[source];
      if (source >= 0 && !declaration.local.isCell) return valueIn(held);
      return held instanceof Cell ? held : this.#outer(declaration, from);
    });
    this.#upvalues.set(closure, upvalues);
    return upvalues;
  }

  #translateFrame(frame: Frame): Frame {
    const { callee } = frame;
    if (!isClosure(callee)) return new Frame(callee, frame.point, frame.slots);
    const { after } = this.#comparison;
    const plan = this.#translator.planOf(callee.definition.index, frame.point);
    const { from, to, after: outline } = plan.pair;
    const upvalues = this.#upvaluesOf(callee);
    const slots: Slot[] = [];
    const scope: Scope = (kind, index) =>
      kind === "upvalue" ? upvalues[index] : slots[outline.ir.variables[index].slot];
    for (const { local, isCell, source } of plan.slots) {
      const held = frame.slots[source];
      if (local === undefined || (source >= 0 && (!isCell || held instanceof Cell))) {
        slots.push(isCell ? held : valueIn(held));
      } else if (isCell === local.isCell && this.#isShareable({ owner: to, local }, from, source >= 0)) {
        slots.push(this.#outer({ owner: to, local }, from, plan.point));
      } else {
        const cell = isCell ? new Cell(undefined) : undefined;
        const slot = slots.push(cell) - 1;
        const lack = (): Mismatch => after.mismatch(lackOf(local.name), to, plan.point);
        const value = source >= 0 ? (held as LuaValue) : this.#firstValue(local, false, scope, lack);
        if (cell === undefined) slots[slot] = value;
        else cell.value = value;
      }
    }
    for (const store of plan.skipped) this.#catchUp(store, to, scope);
    return new Frame(callee, plan.point, slots);
  }

  #isShareable(declaration: Declaration, from: number, isHeld: boolean): boolean {
    const { before, after } = this.#comparison;
    const old = this.#comparison.oldDeclaration(from, declaration);
    if (old === undefined) return !isHeld && after.isSingle(declaration);
    return before.isSingle(old) && this.#singleOf(old.local) !== null && (isHeld || after.isSingle(declaration));
  }

  /** A variable that a closure did not capture, or now shares. `from` is an old function that can see it. */
  #outer(declaration: Declaration, from: number, point?: number): Slot {
    const { owner, local } = declaration;
    if (this.#shared.has(local)) return this.#shared.get(local);
    const { before, after } = this.#comparison;
    const old = this.#comparison.oldDeclaration(from, declaration);
    if (local.isCell && !this.#isShareable(declaration, from, old !== undefined)) {
      const reason = `\`${local.name}\` is now shared with a function that was already made, and which call it belongs to is not known`;
      throw before.mismatch(reason, from);
    }
    const held = old !== undefined && before.isSingle(old) ? this.#singleOf(old.local) : null;
    const isHeld = held !== null && this.#singles?.has(old?.local as Local) === true;
    const cell = held instanceof Cell ? held : new Cell(undefined);
    if (local.isCell) this.#shared.set(local, cell);
    const lack = (): Mismatch =>
      point === undefined
        ? before.mismatch(`${before.functions[from].title} now uses \`${local.name}\`: ${lackOf(local.name)}`, from)
        : after.mismatch(lackOf(local.name), owner, point);
    let value: LuaValue;
    if (isHeld) value = valueIn(held) as LuaValue;
    else if (after.isEnvironment(declaration)) value = this.#heap.libraryTable("_G");
    else value = this.#firstValue(local, old !== undefined, this.#outerScope(owner, from), lack);
    if (cell !== held) cell.value = value;
    this.#shared.set(local, local.isCell ? cell : value);
    return this.#shared.get(local);
  }

  #outerScope(owner: number, from: number): Scope {
    const { after } = this.#comparison;
    return (kind, index) =>
      this.#outer(
        kind === "upvalue"
          ? after.capturedBy(owner)[index]
          : { owner, local: after.outline(owner).locals.get(index) as Local },
        from,
      );
  }

  #singleOf(local: Local): Slot | null {
    this.#singles ??= this.#findSingles();
    return this.#singles.get(local);
  }

  #findSingles(): Map<Local, Slot | null> {
    const { before } = this.#comparison;
    const singles = new Map<Local, Slot | null>();
    for (const holding of allHoldings(this.#objects, before)) {
      const { local, slots, index } = holding;
      if (!before.isSingle(holding)) continue;
      // A function that a child has returned brings copies of its own.
      singles.set(local, !singles.has(local) || isSame(singles.get(local), slots[index]) ? slots[index] : null);
    }
    for (const { module, function: index } of before.ir.chunks) {
      const { ir, locals } = before.outline(index);
      const last = ir.body.at(-1);
      const returned = last?.op === "return" ? last.list.values[0] : undefined;
      const local = returned?.op === "variable" ? locals.get(returned.index) : undefined;
      const loaded = this.#loaded(module);
      if (local !== undefined && loaded instanceof LuaTable && !singles.has(local)) singles.set(local, loaded);
    }
    return singles;
  }

  #loaded(module: string | undefined): LuaValue {
    return module === undefined ? undefined : this.#heap.libraryTable(loadedModules.name).get(module);
  }

  /** For a local whose declaration will not be run. Only a function can be made without asking. */
  #firstValue(local: Local, existed: boolean, scope: Scope, lack: () => Mismatch): LuaValue {
    const { name, constant, isMentioned } = local;
    const supplied = name === "..." ? undefined : this.#supply(name);
    if (supplied !== undefined) return supplied.value;
    if (constant?.op === "closure") return this.#newClosure(constant.function, scope);
    const literal = constant && literalOf(constant);
    if (literal !== undefined && (existed || !isMentioned)) return literal.value;
    if (!isMentioned) return undefined;
    throw lack();
  }

  #newClosure(index: number, scope: Scope): LuaFunction {
    const prototype = this.#translator.target.prototypes.at(index);
    const capture = ({ from, index: source }: Upvalue): Slot => (from === "self" ? undefined : scope(from, source));
    return prototype.closure(prototype.ir.upvalues.map(capture));
  }

  /** A chunk that has run to its end has no frame, but later code will look for the functions that it now defines. */
  #catchUpFinishedChunks(): void {
    for (const { module, function: from } of this.#comparison.before.ir.chunks) {
      if (module !== undefined && this.#loaded(module) === undefined) continue;
      const pair = this.#comparison.findPair(from);
      const stores = pair === undefined ? [] : this.#translator.newStoresOf(pair);
      if (pair === undefined || stores.length === 0) continue;
      const isOfChunk = (object: unknown): boolean => isClosure(object) && object.definition.index === from;
      if (allFrames(this.#objects).some(({ callee, slots }) => isOfChunk(callee) || isOfChunk(slots[0]))) continue;
      for (const store of stores) this.#catchUp(store, pair.to, this.#outerScope(pair.to, from));
    }
  }

  /** Defines a function or a global that the new source sets at a place that has been passed. */
  #catchUp({ object, key, value, line }: Store, owner: number, scope: Scope): void {
    const { after } = this.#comparison;
    const isGlobal = object.op === "upvalue" && after.functions[owner].upvalues[object.index].name === "_ENV";
    if (key.op !== "string" || (value.op !== "closure" && !isGlobal)) return;
    const table = valueOfPath(object, scope);
    if (!(table instanceof LuaTable) || table.get(key.value) !== undefined) return;
    const made = value.op === "closure" ? { value: this.#newClosure(value.function, scope) } : this.#supply(key.value);
    const chunk = after.ir.chunks[after.functions[owner].chunk].name;
    if (made === undefined) throw new Mismatch(lackOf(key.value), { chunk, line });
    table.set(key.value, made.value);
  }
}

function findLostGlobal({ before, after }: Comparison): Mismatch | undefined {
  const { entries } = before.outline(before.ir.chunks[0].function);
  for (const name of before.ir.topLevelGlobals) {
    const isAssigned = entries.some(({ identity }) => identity === `_ENV[${JSON.stringify(name)}] =`);
    const mentions = ({ body }: FunctionIr): boolean =>
      JSON.stringify(body).includes(JSON.stringify({ op: "string", value: name }));
    const isWanted = isAssigned && !after.ir.topLevelGlobals.includes(name);
    const user = isWanted ? after.functions.findIndex((each, index) => index > 0 && mentions(each)) : -1;
    if (user >= 0)
      return after.mismatch(`the global \`${name}\` is now used here, and this child has no copy of it`, user);
  }
  return undefined;
}

function lackOf(name: string): string {
  return `the new source sets \`${name}\` in code that has been passed, so it needs a value in \`locals\``;
}

function valueIn(slot: Slot): Slot {
  return slot instanceof Cell ? slot.value : slot;
}

function isSame(left: Slot | null, right: Slot): boolean {
  return left instanceof LuaFloat && right instanceof LuaFloat ? left.value === right.value : Object.is(left, right);
}

function valueOfPath(node: Expression, scope: Scope): Slot {
  if (node.op === "variable" || node.op === "upvalue") return valueIn(scope(node.op, node.index));
  const object = node.op === "index" ? valueOfPath(node.object, scope) : undefined;
  return object instanceof LuaTable && node.op === "index" ? object.get(literalOf(node.key)?.value) : undefined;
}

function literalOf(node: Expression): { value: LuaValue } | undefined {
  if (node.op === "integer") return { value: integer(BigInt(node.value)) };
  if (node.op === "float") return { value: float(Number(node.value)) };
  if (node.op === "nil") return { value: undefined };
  return node.op === "string" || node.op === "boolean" ? { value: node.value } : undefined;
}
