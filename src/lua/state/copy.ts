/** Copies of a continuation's objects, for another continuation of the same program. Its own saves are not disturbed. */
import { LuaCoroutine } from "../runtime/coroutine.ts";
import { Frame } from "../runtime/frame.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { START } from "../runtime/resume.ts";
import { LuaTable } from "../runtime/table.ts";
import type { LuaValue } from "../runtime/value.ts";
import { vm } from "../runtime/vm.ts";
import { DamagedStateError } from "./format.ts";
import { Heap, ROOT_ID } from "./heap.ts";
import type { LongStrings } from "./long-strings.ts";
import type { LuaProgram } from "./program.ts";
import { ForeignCodeError, StateReader } from "./state-reader.ts";
import { type Ledger, StateWriter, type Stored } from "./state-writer.ts";

const BYTE_FUEL = 20;

class CopyLedger implements Ledger {
  longStrings: LongStrings | undefined = undefined;
  readonly #ids = new Map<Stored | Frame, number>();
  readonly #claimed = new Set<Stored | Frame>();
  readonly #root: LuaCoroutine;
  /** Objects to be written with the contents of others. */
  readonly #replacements: ReadonlyMap<Stored, Stored> | undefined;

  constructor(root: LuaCoroutine, replacements?: ReadonlyMap<Stored, Stored>) {
    this.#root = root;
    this.#replacements = replacements;
  }

  get lastId(): number {
    return ROOT_ID + this.#ids.size;
  }

  idOf(object: Stored): number {
    if (object === this.#root) return ROOT_ID;
    const id = this.#ids.get(object) ?? this.lastId + 1;
    this.#ids.set(object, id);
    return id;
  }

  claim(object: Stored | Frame): boolean {
    return object !== this.#root && this.#claimed.size < this.#claimed.add(object).size;
  }

  /** A coroutine that is running here has part of itself on the JS stack, so its copy is dead. */
  contentsOf(object: Stored): Stored {
    const replacement = this.#replacements?.get(object);
    if (replacement !== undefined) return replacement;
    if (!(object instanceof LuaCoroutine) || object.status === "suspended" || object.status === "dead") return object;
    const dead = new LuaCoroutine();
    dead.status = "dead";
    return dead;
  }
}

/** A base from which any number of continuations can start: each calls `body` with a copy of all that it reaches. */
export function forkState(body: LuaValue): Uint8Array {
  const heap = vm.world as Heap;
  const root = new LuaCoroutine();
  root.status = "running";
  root.top = new Frame(START, 0, [body]);
  root.frameCount = 1;
  const globals = heap.libraryTable("_G");
  const replacements = new Map<Stored, Stored>().set(heap.root, root).set(globals, withoutTopLevel(globals, heap));
  const writer = new StateWriter(heap, new CopyLedger(heap.root, replacements), false, []);
  writer.add(heap.root);
  for (const table of heap.journal.ownLibraryTables) {
    if (!heap.program.library.templates[table.id - 1].isPrivate) writer.add(table);
  }
  return charged(writer.finish());
}

function withoutTopLevel(globals: LuaTable, heap: Heap): LuaTable {
  const { shape, slots, array, metatable, id } = globals;
  const pristine = heap.pristineSlots(globals);
  const copy = Object.assign(new LuaTable(shape, slots.slice(), array), { metatable, id });
  for (const name of heap.program.ir.topLevelGlobals) copy.slots[shape.slotOf(name)] = pristine[shape.slotOf(name)];
  return copy;
}

/** Any Lua values as bytes. The library's tables, globals included, stand for those of whoever unpacks them. */
export function packValues(values: readonly LuaValue[]): Uint8Array {
  const heap = vm.world as Heap;
  const writer = new StateWriter(heap, new CopyLedger(heap.root), false, []);
  writer.addValues(values);
  return charged(writer.finish());
}

export function unpackValues(parcel: Uint8Array): LuaValue[] {
  return new StateReader(vm.world as Heap).readParcel(charged(parcel));
}

/** For a parcel of another version of the program. Nothing if it holds a Lua function. */
export function unpackForeignValues(parcel: Uint8Array): LuaValue[] | undefined {
  const reader = new StateReader(vm.world as Heap);
  reader.isForeign = true;
  try {
    return reader.readParcel(charged(parcel));
  } catch (thrown) {
    if (thrown instanceof ForeignCodeError) return undefined;
    throw thrown;
  }
}

/** False if the parcel is damaged, or holds a function, a coroutine or any table of the library but the one named. */
export function holdsOnlyData(program: LuaProgram, parcel: Uint8Array, libraryTable: string): boolean {
  try {
    new StateReader(new Heap(program), libraryTable).readParcel(parcel);
    return true;
  } catch (thrown) {
    if (thrown instanceof DamagedStateError) return false;
    throw thrown;
  }
}

function charged(bytes: Uint8Array): Uint8Array {
  allocate(bytes.length);
  spend(BYTE_FUEL * bytes.length);
  return bytes;
}
