/** Copies of a continuation's objects, for another continuation of the same program. Its own saves are not disturbed. */
import { LuaCoroutine } from "../runtime/coroutine.ts";
import { Frame } from "../runtime/frame.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { START } from "../runtime/resume.ts";
import type { LuaValue } from "../runtime/value.ts";
import { vm } from "../runtime/vm.ts";
import { type Heap, ROOT_ID } from "./heap.ts";
import { StateReader } from "./state-reader.ts";
import { type Ledger, StateWriter, type Stored } from "./state-writer.ts";

const BYTE_FUEL = 20;

class CopyLedger implements Ledger {
  longStrings: Map<string, number> | undefined = undefined;
  readonly #ids = new Map<Stored | Frame, number>();
  readonly #claimed = new Set<Stored | Frame>();
  readonly #root: LuaCoroutine;
  readonly #newRoot: LuaCoroutine | undefined;

  constructor(root: LuaCoroutine, newRoot: LuaCoroutine | undefined) {
    this.#root = root;
    this.#newRoot = newRoot;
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
    if (!(object instanceof LuaCoroutine) || object.status === "suspended" || object.status === "dead") return object;
    if (object === this.#root && this.#newRoot !== undefined) return this.#newRoot;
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
  const writer = new StateWriter(heap, new CopyLedger(heap.root, root), false, []);
  writer.add(heap.root);
  for (const table of heap.journal.ownLibraryTables) {
    if (!heap.program.library.templates[table.id - 1].isPrivate) writer.add(table);
  }
  return charged(writer.finish());
}

/** Any Lua values as bytes. The library's tables, globals included, stand for those of whoever unpacks them. */
export function packValues(values: readonly LuaValue[]): Uint8Array {
  const heap = vm.world as Heap;
  const writer = new StateWriter(heap, new CopyLedger(heap.root, undefined), false, []);
  writer.addValues(values);
  return charged(writer.finish());
}

export function unpackValues(parcel: Uint8Array): LuaValue[] {
  return new StateReader(vm.world as Heap).readParcel(charged(parcel));
}

function charged(bytes: Uint8Array): Uint8Array {
  allocate(bytes.length);
  spend(BYTE_FUEL * bytes.length);
  return bytes;
}
