/** Writes a heap in the form of `format.ts`, with a work list in place of recursion. */
import { COROUTINE_STATUSES, LuaCoroutine } from "../runtime/coroutine.ts";
import type { Frame } from "../runtime/frame.ts";
import { isSharedNative } from "../runtime/native.ts";
import { Prototype } from "../runtime/prototype.ts";
import type { Shape } from "../runtime/shape.ts";
import { LuaTable } from "../runtime/table.ts";
import { Cell, LuaFloat, LuaFunction, LuaUserdata, type Slot } from "../runtime/value.ts";
import { idOf } from "../runtime/vm.ts";
import { ByteWriter } from "./bytes.ts";
import { LAST_LIBRARY_ID, type Mutable } from "./change-journal.ts";
import { KeysTag, RecordTag, STATE_VERSION, Tag } from "./format.ts";
import type { Heap } from "./heap.ts";

const LONG_STRING_BYTES = 40;
/** What fetching and opening one more delta costs, as so many bytes of a base. */
export const DELTA_OVERHEAD_BYTES = 64;
/** A state this small is always written whole, so that one row restores it. */
const SMALL_BASE_BYTES = 256;

export interface SavedState {
  readonly bytes: Uint8Array;
  /** A base makes everything saved before it unnecessary for restoring. */
  readonly isBase: boolean;
}

type Stored = Mutable | LuaFunction;

const output = new ByteWriter();

export function save(heap: Heap): SavedState {
  const { chain, journal } = heap;
  const isBase = chain.deltaBytes + SMALL_BASE_BYTES >= chain.baseBytes;
  if (isBase) {
    chain.generation++;
    chain.longStrings = undefined;
  }
  const bytes = new StateWriter(heap).write(isBase);
  journal.clear();
  if (isBase) chain.baseBytes = bytes.length;
  chain.deltaBytes = isBase ? 0 : chain.deltaBytes + bytes.length + DELTA_OVERHEAD_BYTES;
  return { bytes, isBase };
}

class StateWriter {
  readonly #heap: Heap;
  readonly #generation: number;
  readonly #pending: Stored[] = [];
  #shapes: Map<Shape, number> | undefined = undefined;

  constructor(heap: Heap) {
    this.#heap = heap;
    this.#generation = heap.chain.generation;
  }

  write(isBase: boolean): Uint8Array {
    const { journal, root, random, isClosing } = this.#heap;
    const pending = this.#pending;
    output.reset();
    output.natural(STATE_VERSION);
    output.natural(isClosing ? 1 : 0);
    output.natural(random.length);
    for (const word of random) output.natural(word >>> 0);

    root.mark = this.#generation;
    pending.push(root);
    for (const object of isBase ? journal.ownLibraryTables : journal.rewritten)
      if (object !== root) pending.push(object);
    for (const [table, edits] of isBase ? [] : (journal.edits ?? [])) {
      output.natural(RecordTag.EDITS);
      this.#slot(table);
      this.#list(edits);
    }
    for (let object = pending.pop(); object !== undefined; object = pending.pop()) this.#record(object);
    output.natural(RecordTag.END);
    output.natural(this.#heap.lastObjectId);
    return output.finish();
  }

  #record(object: Stored): void {
    output.natural(RecordTag.OBJECT);
    this.#slot(object);
    if (object instanceof LuaFunction) {
      this.#list(object.upvalues);
      return;
    }
    if (object instanceof LuaTable) this.#table(object);
    else if (object instanceof Cell) this.#slot(object.value);
    else this.#coroutine(object);
    object.journal = this.#heap.journal;
  }

  #table(table: LuaTable): void {
    const { origin, slots } = table;
    this.#slot(table.metatable);
    this.#slot(origin instanceof Set ? [...origin] : origin && true);
    this.#list(table.array);
    const firstSlot = this.#keys(table);
    for (let slot = firstSlot; slot < slots.length; slot++) this.#slot(slots[slot]);
  }

  /** Gives the first slot whose value is still to be written. */
  #keys(table: LuaTable): number {
    const { shape } = table;
    const inherited =
      table.id <= LAST_LIBRARY_ID ? this.#heap.program.library.templates[table.id - 1].shape.keys : undefined;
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
    for (let frame = coroutine.top; frame !== undefined && frame.mark !== this.#generation; frame = frame.caller) {
      frame.mark = this.#generation;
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
    const { chain } = this.#heap;
    const isLong = text.length >= LONG_STRING_BYTES;
    const known = isLong ? chain.longStrings?.get(text) : undefined;
    if (known !== undefined) {
      output.natural(Tag.KNOWN_STRING);
      output.natural(known);
      return;
    }
    if (isLong) {
      chain.longStrings ??= new Map();
      chain.longStrings.set(text, chain.longStrings.size);
    }
    output.natural(isLong ? Tag.LONG_STRING : Tag.STRING);
    output.string(text);
  }

  #object(object: Slot & object): void {
    if (object instanceof LuaTable) {
      if (object.id === 0 || object.id > LAST_LIBRARY_ID) this.#reference(Tag.TABLE, object);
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
    output.natural(idOf(object, this.#heap));
    if (object.mark === this.#generation) return;
    object.mark = this.#generation;
    this.#pending.push(object);
  }
}
