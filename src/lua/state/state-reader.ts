/** Reads chunks in the form of `format.ts`, and checks them against the program's IR. */
import type { Variable } from "../compiler/ir.ts";
import { COROUTINE_STATUSES, LuaCoroutine } from "../runtime/coroutine.ts";
import { Frame } from "../runtime/frame.ts";
import { closeOver } from "../runtime/native.ts";
import { float, integer } from "../runtime/numbers.ts";
import { Prototype } from "../runtime/prototype.ts";
import { Shape, shapeOf } from "../runtime/shape.ts";
import { LuaTable, VACANT } from "../runtime/table.ts";
import { Cell, LuaFunction, type LuaValue, type Slot } from "../runtime/value.ts";
import { ByteReader } from "./bytes.ts";
import { isLibraryTable } from "./change-journal.ts";
import { DamagedStateError, KeysTag, RecordTag, STATE_VERSION, Tag } from "./format.ts";
import { type Heap, ROOT_ID } from "./heap.ts";
import { LongStrings } from "./long-strings.ts";
import type { Stored } from "./state-writer.ts";

const GENERATION = 1;
const NO_INPUT = new ByteReader(new Uint8Array());

export class ForeignCodeError extends Error {}

function check(isSound: boolean, detail: string): asserts isSound {
  if (!isSound) throw new DamagedStateError(detail);
}

export class StateReader {
  readonly #heap: Heap;
  readonly #objects = new Map<number, Stored>();
  readonly #longStrings: string[] = [];
  #input = NO_INPUT;
  #shapes: Shape[] = [];

  /** For a parcel that another version of the program packed, whose functions have other numbers. */
  isForeign = false;

  readonly #onlyLibraryTable: string | undefined;

  /** With `onlyLibraryTable`, it refuses functions, coroutines, and all of the library but that table. */
  constructor(heap: Heap, onlyLibraryTable?: string) {
    this.#heap = heap;
    this.#onlyLibraryTable = onlyLibraryTable;
    this.#objects.set(ROOT_ID, heap.root);
  }

  /** Fills a new heap from a base and its deltas. */
  readChain(chunks: readonly Uint8Array[]): void {
    const heap = this.#heap;
    check(chunks.length > 0, "it has no base");
    for (const [index, chunk] of chunks.entries()) {
      const { isClosing, random, lastId } = this.#read(chunk);
      heap.isClosing = isClosing;
      heap.random = random;
      heap.lastObjectId = lastId;
      heap.chain.count(chunk, index === 0);
    }
    heap.chain.generation = GENERATION;
    for (const object of this.#objects.values()) {
      check(object.mark === GENERATION && object.id <= heap.lastObjectId, `object ${object.id} is missing`);
      if (!(object instanceof LuaFunction)) object.journal = heap.journal;
    }
    heap.journal.clear();
    if (this.#longStrings.length === 0) return;
    heap.chain.longStrings = new LongStrings();
    for (const text of this.#longStrings) heap.chain.longStrings.add(text);
  }

  /** Gives a parcel's values, as objects that the heap has never saved. */
  readParcel(parcel: Uint8Array): LuaValue[] {
    const { values } = this.#read(parcel);
    this.#objects.delete(ROOT_ID);
    for (const object of this.#objects.values()) {
      check(object.mark === GENERATION, `object ${object.id} is missing`);
      object.id = object.mark = 0;
      if (!(object instanceof LuaCoroutine)) continue;
      for (let frame = object.top; frame !== undefined; frame = frame.caller) frame.mark = 0;
    }
    return values;
  }

  #read(chunk: Uint8Array): { isClosing: boolean; random: number[]; values: LuaValue[]; lastId: number } {
    const input = new ByteReader(chunk);
    this.#input = input;
    this.#shapes = [];
    const version = input.natural();
    check(version === STATE_VERSION, `its version is ${version}, and this release reads ${STATE_VERSION}`);
    const isClosing = input.natural() === 1;
    const random: number[] = [];
    for (let left = input.count(); left > 0; left--) random.push(input.natural() | 0);
    let values: LuaValue[] = [];
    for (let tag = input.natural(); tag !== RecordTag.END; tag = input.natural()) {
      if (tag === RecordTag.OBJECT) this.#record(this.#slot());
      else if (tag === RecordTag.EDITS) this.#edit(this.#slot(), this.#values());
      else if (tag === RecordTag.VALUES) values = this.#values();
      else check(false, "a record is of no known kind");
    }
    const lastId = input.natural();
    check(input.isAtEnd, "it goes on past its end");
    return { isClosing, random, values, lastId };
  }

  #record(object: Slot): void {
    check(this.#onlyLibraryTable === undefined || (object instanceof LuaTable && object.id > ROOT_ID), "it holds code");
    if (object instanceof LuaTable) this.#table(object);
    else if (object instanceof Cell) object.value = this.#value();
    else if (object instanceof LuaCoroutine) this.#coroutine(object);
    else if (object instanceof LuaFunction && object.id !== 0) this.#upvalues(object);
    else check(false, "a record is for no object");
    object.mark = GENERATION;
  }

  #edit(table: Slot, edits: readonly LuaValue[]): void {
    check(this.#onlyLibraryTable === undefined, "it edits what it does not hold");
    check(table instanceof LuaTable, "an edit is to no table");
    for (let index = 0; index < edits.length; index += 2) {
      check(edits[index] !== undefined && !Number.isNaN(edits[index]), "a key is nil or NaN");
      table.set(edits[index], edits[index + 1]);
    }
  }

  #table(table: LuaTable): void {
    table.willRewrite();
    const metatable = this.#value();
    check(metatable === undefined || metatable instanceof LuaTable, "a metatable is no table");
    table.metatable = metatable;
    const origin = this.#slot();
    table.origin = Array.isArray(origin) ? new Set(origin as string[]) : origin === true ? "list" : undefined;
    const array = this.#values();
    check(array.length <= 1 || array.at(-1) !== undefined, "a table's array part ends in nil");
    table.array = array.length === 0 ? VACANT : array;

    const tag = this.#input.natural();
    const slots = tag === KeysTag.LIBRARY_KEYS ? this.#libraryKeys(table) : this.#keys(table, tag);
    while (slots.length < table.shape.keys.length) slots.push(this.#value());
    table.slots = slots.length === 1 ? VACANT : slots;
  }

  /** Sets the table's shape, and gives the slots known so far. */
  #keys(table: LuaTable, tag: number): LuaValue[] {
    const shape =
      tag === KeysTag.KNOWN_SHAPE ? this.#shapes[this.#input.natural()] : this.#shape([], tag === KeysTag.NEW_SHAPE);
    check(
      shape !== undefined && tag <= KeysTag.KNOWN_SHAPE && (tag !== KeysTag.KNOWN_SHAPE || shape.isShared),
      "a table has no shape",
    );
    if (tag === KeysTag.NEW_SHAPE) this.#shapes.push(shape);
    table.shape = shape;
    return [undefined];
  }

  #libraryKeys(table: LuaTable): LuaValue[] {
    check(isLibraryTable(table), "a table claims to be the library's");
    const { shape } = this.#heap.program.library.templates[table.id - 1];
    const slots = this.#heap.pristineSlots(table).slice();
    const changes = this.#values();
    for (let index = 0; index < changes.length; index += 2) {
      const slot = shape.slotOf(changes[index]);
      check(slot !== 0, "a change is to no field of the library");
      slots[slot] = changes[index + 1];
    }
    table.shape = this.#shape(shape.keys.slice(1), true);
    return slots;
  }

  #shape(inherited: readonly LuaValue[], isShared: boolean): Shape {
    const keys = inherited.concat(this.#values());
    const mayBeShared = (isShared || keys.length === 0) && keys.every((key) => typeof key === "string");
    return mayBeShared ? shapeOf(keys as string[]) : new Shape([undefined as LuaValue].concat(keys), false);
  }

  #upvalues(closure: LuaFunction): void {
    const upvalues = this.#slots();
    const { definition } = closure;
    if (definition instanceof Prototype) {
      const layout = definition.ir.upvalues.map(
        ({ isCell }): Pick<Variable, "holds"> => ({ holds: isCell ? "cell" : "value" }),
      );
      check(fitsLayout(upvalues, layout), `the upvalues of ${definition.name} do not match its IR`);
    }
    closure.upvalues.splice(0, closure.upvalues.length, ...upvalues);
  }

  #coroutine(coroutine: LuaCoroutine): void {
    const input = this.#input;
    coroutine.status = COROUTINE_STATUSES[input.natural()];
    coroutine.toClose = this.#values();
    const failure = this.#values();
    coroutine.failure = failure.length === 0 ? undefined : [failure[0]];
    const keptCount = input.natural();
    check(
      coroutine.status !== undefined && keptCount <= coroutine.frameCount,
      "a coroutine does not follow from the last",
    );
    for (; coroutine.frameCount > keptCount; coroutine.frameCount--) coroutine.top = coroutine.top?.caller;
    for (let left = input.count(); left > 0; left--) {
      const frame = this.#frame();
      frame.mark = GENERATION;
      frame.caller = coroutine.top;
      coroutine.top = frame;
      coroutine.frameCount++;
    }
  }

  #frame(): Frame {
    const callee = this.#value();
    check(callee instanceof LuaFunction, "a frame has no function");
    const frame = new Frame(callee, this.#input.natural(), this.#slots());
    const { definition } = callee;
    if (definition instanceof Prototype) {
      const isKnown = frame.point >= 1 && frame.point <= definition.ir.points.length;
      check(
        isKnown && fitsLayout(frame.slots, definition.layoutAt(frame.point)),
        `a frame of ${definition.name} does not match its IR`,
      );
    }
    return frame;
  }

  #slots(): Slot[] {
    const slots: Slot[] = [];
    for (let left = this.#input.count(); left > 0; left--) slots.push(this.#slot());
    return slots;
  }

  #values(): LuaValue[] {
    const values: LuaValue[] = [];
    for (let left = this.#input.count(); left > 0; left--) values.push(this.#value());
    return values;
  }

  #slot(): Slot {
    const tag = this.#input.natural();
    if (tag === Tag.LIST) return this.#values();
    return tag === Tag.CELL ? this.#reference(Cell, () => new Cell(undefined)) : this.#value(tag);
  }

  #value(tag: number = this.#input.natural()): LuaValue {
    const input = this.#input;
    if (this.#onlyLibraryTable !== undefined && tag > Tag.TABLE) {
      check(tag === Tag.LIBRARY_TABLE && input.string() === this.#onlyLibraryTable, "it holds more than data");
      return new LuaTable();
    }
    switch (tag) {
      case Tag.NIL:
        return undefined;
      case Tag.FALSE:
      case Tag.TRUE:
        return tag === Tag.TRUE;
      case Tag.NATURAL:
        return input.natural();
      case Tag.NEGATIVE:
        return 0 - input.natural();
      case Tag.WIDE:
        return integer(input.wide());
      case Tag.FLOAT:
        return float(input.float());
      case Tag.STRING:
        return input.string();
      case Tag.LONG_STRING:
        return this.#longStrings[this.#longStrings.push(input.string()) - 1];
      case Tag.KNOWN_STRING:
        return known(this.#longStrings[input.natural()], "a string");
      case Tag.TABLE:
        return this.#reference(LuaTable, () => new LuaTable());
      case Tag.COROUTINE:
        return this.#reference(LuaCoroutine, () => new LuaCoroutine());
      case Tag.CLOSURE:
      case Tag.NATIVE_CLOSURE:
        return this.#closure(tag === Tag.NATIVE_CLOSURE);
      case Tag.CONSTANT:
        return this.#constant();
      case Tag.LIBRARY_TABLE:
        return known(this.#heap.libraryTable(input.string()), "a library table");
      default:
        throw new DamagedStateError(`a value has the tag ${tag}`);
    }
  }

  #constant(): LuaValue {
    const name = this.#input.string();
    return known(this.#heap.program.library.constants.get(name), `the library's '${name}'`);
  }

  #closure(isNative: boolean): LuaFunction {
    const id = this.#input.natural();
    const { ir, prototypes } = this.#heap.program;
    const which = isNative ? this.#constant() : this.#input.natural();
    if (this.isForeign && !isNative) throw new ForeignCodeError();
    const create = (): LuaFunction => {
      if (which instanceof LuaFunction) return closeOver(which, []);
      check(typeof which === "number" && which < ir.functions.length, "a closure has no function");
      return prototypes.at(which).closure([]);
    };
    return this.#reference(LuaFunction, create, id);
  }

  #reference<Kind extends Stored>(
    kind: abstract new (...args: never[]) => Kind,
    create: () => Kind,
    id: number = this.#input.natural(),
  ): Kind {
    let object = this.#objects.get(id);
    if (object === undefined) {
      object = create();
      object.id = id;
      this.#objects.set(id, object);
    }
    check(object instanceof kind && id >= ROOT_ID, "two objects have one id");
    return object;
  }
}

function known<Found>(value: Found | undefined, what: string): Found {
  check(value !== undefined, `${what} is missing`);
  return value;
}

function fitsLayout(slots: readonly Slot[], layout: readonly Pick<Variable, "holds">[]): boolean {
  return (
    slots.length === layout.length &&
    layout.every(({ holds }, slot) => {
      return holds === "cell"
        ? slots[slot] instanceof Cell
        : !(slots[slot] instanceof Cell) && (holds === "list" || !Array.isArray(slots[slot]));
    })
  );
}
