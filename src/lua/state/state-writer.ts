/** Writes objects in the form of `format.ts`, with a work list in place of recursion. */
import { COROUTINE_STATUSES, LuaCoroutine } from "../runtime/coroutine.ts";
import type { Frame } from "../runtime/frame.ts";
import { isSharedNative } from "../runtime/native.ts";
import { Prototype } from "../runtime/prototype.ts";
import type { Shape } from "../runtime/shape.ts";
import { LuaTable, VACANT } from "../runtime/table.ts";
import { Cell, LuaFloat, LuaFunction, LuaUserdata, type LuaValue, type Slot } from "../runtime/value.ts";
import { ByteWriter } from "./bytes.ts";
import { isLibraryTable, type Mutable } from "./change-journal.ts";
import { KeysTag, RecordTag, STATE_VERSION, Tag } from "./format.ts";
import type { Heap } from "./heap.ts";
import { LongStrings } from "./long-strings.ts";

const LONG_STRING_BYTES = 40;

export type Stored = Mutable | LuaFunction;

/** Keeps track of what the reader of a chunk will already have. */
export interface Ledger {
  readonly lastId: number;
  longStrings: LongStrings | undefined;
  idOf(object: Stored): number;
  /** True the first time that it is asked about something which the reader lacks. */
  claim(object: Stored | Frame): boolean;
  /** What to write for an object that is about to be recorded. */
  contentsOf(object: Stored): Stored;
}

const output = new ByteWriter();

export class StateWriter {
  readonly #heap: Heap;
  readonly #ledger: Ledger;
  readonly #pending: Stored[] = [];
  #shapes: Map<Shape, number> | undefined = undefined;

  constructor(heap: Heap, ledger: Ledger, isClosing: boolean, random: readonly number[]) {
    this.#heap = heap;
    this.#ledger = ledger;
    output.reset();
    output.natural(STATE_VERSION);
    output.natural(isClosing ? 1 : 0);
    output.natural(random.length);
    for (const word of random) output.natural(word >>> 0);
  }

  /** Writes an object whole, whether or not the reader has it. */
  add(object: Stored): void {
    this.#ledger.claim(object);
    this.#pending.push(object);
  }

  addEdits(table: LuaTable, edits: readonly LuaValue[]): void {
    output.natural(RecordTag.EDITS);
    this.#slot(table);
    this.#list(edits);
  }

  addValues(values: readonly LuaValue[]): void {
    output.natural(RecordTag.VALUES);
    this.#list(values);
  }

  /** Writes all that was added, and all that it reaches which the reader lacks. */
  finish(): Uint8Array {
    for (let object = this.#pending.pop(); object !== undefined; object = this.#pending.pop()) this.#record(object);
    output.natural(RecordTag.END);
    output.natural(this.#ledger.lastId);
    return output.finish();
  }

  #record(named: Stored): void {
    output.natural(RecordTag.OBJECT);
    this.#slot(named);
    const object = this.#ledger.contentsOf(named);
    if (object instanceof LuaTable) this.#table(object);
    else if (object instanceof LuaFunction) this.#list(object.upvalues);
    else if (object instanceof Cell) this.#slot(object.value);
    else this.#coroutine(object);
  }

  #table(table: LuaTable): void {
    const { origin, slots } = table;
    this.#slot(table.metatable);
    this.#slot(origin instanceof Set ? [...origin] : origin && true);
    this.#list(table.array, table.array === VACANT ? 1 : 0);
    const firstSlot = this.#keys(table);
    for (let slot = firstSlot; slot < slots.length; slot++) this.#slot(slots[slot]);
  }

  /** Gives the first slot whose value is still to be written. */
  #keys(table: LuaTable): number {
    const { shape } = table;
    const inherited = isLibraryTable(table) ? this.#heap.program.library.templates[table.id - 1].shape.keys : undefined;
    if (inherited?.every((key, slot) => key === shape.keys[slot])) {
      const pristine = this.#heap.pristineSlots(table);
      output.natural(KeysTag.LIBRARY_KEYS);
      this.#list(
        inherited.flatMap((key, slot) => (table.slots[slot] === pristine[slot] ? [] : [key, table.slots[slot]])),
      );
      this.#list(shape.keys, inherited.length);
      return inherited.length;
    }
    const isWorthSharing = shape.isShared && shape.keys.length > 1;
    const known = isWorthSharing ? this.#shapes?.get(shape) : undefined;
    output.natural(known !== undefined ? KeysTag.KNOWN_SHAPE : isWorthSharing ? KeysTag.NEW_SHAPE : KeysTag.OWN_KEYS);
    if (known !== undefined) output.natural(known);
    else this.#list(shape.keys, 1);
    if (isWorthSharing && known === undefined) {
      this.#shapes ??= new Map();
      this.#shapes.set(shape, this.#shapes.size);
    }
    return 1;
  }

  /** Frames never change, so those that are stored are only counted: a step costs the same at any depth. */
  #coroutine(coroutine: LuaCoroutine): void {
    output.natural(COROUTINE_STATUSES.indexOf(coroutine.status));
    this.#list(coroutine.toClose);
    this.#list(coroutine.failure ?? []);
    const added: Frame[] = [];
    for (let frame = coroutine.top; frame !== undefined && this.#ledger.claim(frame); frame = frame.caller) {
      added.push(frame);
    }
    output.natural(coroutine.frameCount - added.length);
    output.natural(added.length);
    for (const { callee, point, slots } of added.reverse()) {
      this.#slot(callee);
      output.natural(point);
      this.#list(slots);
    }
  }

  #list(slots: readonly Slot[], first = 0): void {
    output.natural(slots.length - first);
    for (let index = first; index < slots.length; index++) this.#slot(slots[index]);
  }

  #slot(slot: Slot): void {
    if (typeof slot === "object") {
      this.#object(slot);
    } else if (typeof slot === "string") {
      this.#string(slot);
    } else if (typeof slot === "bigint") {
      output.natural(Tag.WIDE);
      output.wide(slot);
    } else if (typeof slot !== "number") {
      output.natural(slot === undefined ? Tag.NIL : slot ? Tag.TRUE : Tag.FALSE);
    } else if (Number.isSafeInteger(slot)) {
      output.natural(slot < 0 ? Tag.NEGATIVE : Tag.NATURAL);
      output.natural(Math.abs(slot));
    } else {
      output.natural(Tag.FLOAT);
      output.float(slot);
    }
  }

  #string(text: string): void {
    const ledger = this.#ledger;
    const isLong = text.length >= LONG_STRING_BYTES;
    if (isLong) ledger.longStrings ??= new LongStrings();
    const known = isLong ? ledger.longStrings?.findOrAdd(text) : undefined;
    output.natural(known !== undefined ? Tag.KNOWN_STRING : isLong ? Tag.LONG_STRING : Tag.STRING);
    if (known !== undefined) output.natural(known);
    else output.string(text);
  }

  #object(object: Slot & object): void {
    if (object instanceof LuaTable) {
      if (!isLibraryTable(object)) this.#reference(Tag.TABLE, object);
      else this.#named(Tag.LIBRARY_TABLE, this.#heap.program.library.templates[object.id - 1].name);
    } else if (object instanceof LuaFunction) {
      this.#function(object);
    } else if (object instanceof Cell || object instanceof LuaCoroutine) {
      this.#reference(object instanceof Cell ? Tag.CELL : Tag.COROUTINE, object);
    } else if (object instanceof LuaFloat) {
      output.natural(Tag.FLOAT);
      output.float(object.value);
    } else if (object instanceof LuaUserdata) {
      this.#named(Tag.CONSTANT, object.name);
    } else {
      output.natural(Tag.LIST);
      this.#list(object);
    }
  }

  #function(callee: LuaFunction): void {
    const { definition } = callee;
    if (definition instanceof Prototype) {
      this.#reference(Tag.CLOSURE, callee);
      output.natural(definition.index);
    } else if (isSharedNative(callee)) {
      this.#named(Tag.CONSTANT, definition.name);
    } else {
      this.#reference(Tag.NATIVE_CLOSURE, callee);
      output.string(definition.name);
    }
  }

  #named(tag: number, name: string): void {
    output.natural(tag);
    output.string(name);
  }

  #reference(tag: number, object: Stored): void {
    output.natural(tag);
    output.natural(this.#ledger.idOf(object));
    if (this.#ledger.claim(object)) this.#pending.push(object);
  }
}
