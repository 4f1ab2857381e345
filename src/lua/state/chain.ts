import type { Frame } from "../runtime/frame.ts";
import { LuaFunction } from "../runtime/value.ts";
import { idOf } from "../runtime/vm.ts";
import type { Heap } from "./heap.ts";
import type { LongStrings } from "./long-strings.ts";
import { type Ledger, StateWriter, type Stored } from "./state-writer.ts";

/** What fetching and opening one more delta costs, as so many bytes of a base. */
const DELTA_OVERHEAD_BYTES = 64;
/** A state this small is always written whole, so that one row restores it. */
const SMALL_BASE_BYTES = 256;

export interface SavedState {
  readonly bytes: Uint8Array;
  /** A base makes everything saved before it unnecessary for restoring. */
  readonly isBase: boolean;
}

/** A heap's latest base and the deltas on it, as far as the next save needs to know them. */
export class Chain implements Ledger {
  /** Counts bases. An object is in the chain if its mark equals this. */
  generation = 0;
  /** Long strings are stored once in a chain, and then referred to by number. */
  longStrings: LongStrings | undefined = undefined;
  readonly #heap: Heap;
  #baseBytes = 0;
  #deltaBytes = 0;

  constructor(heap: Heap) {
    this.#heap = heap;
  }

  get lastId(): number {
    return this.#heap.lastObjectId;
  }

  /** Writes a delta, or a new base once the deltas outweigh the old one. */
  save(isWhole = false): SavedState {
    const { journal, root, random, isClosing } = this.#heap;
    const isBase = isWhole || this.#deltaBytes + SMALL_BASE_BYTES >= this.#baseBytes;
    if (isBase) {
      this.generation++;
      this.longStrings = undefined;
    }
    const writer = new StateWriter(this.#heap, this, isClosing, random);
    writer.add(root);
    for (const object of isBase ? journal.ownLibraryTables : journal.rewritten) if (object !== root) writer.add(object);
    if (!isBase && journal.edits !== undefined)
      for (const [table, edits] of journal.edits) writer.addEdits(table, edits);
    const bytes = writer.finish();
    journal.clear();
    this.count(bytes, isBase);
    return { bytes, isBase };
  }

  count(chunk: Uint8Array, isBase: boolean): void {
    if (isBase) this.#baseBytes = chunk.length;
    this.#deltaBytes = isBase ? 0 : this.#deltaBytes + chunk.length + DELTA_OVERHEAD_BYTES;
  }

  idOf(object: Stored): number {
    return idOf(object, this.#heap);
  }

  claim(object: Stored | Frame): boolean {
    const isNew = object.mark !== this.generation;
    object.mark = this.generation;
    return isNew;
  }

  /** From now on the object must report its changes. */
  contentsOf(object: Stored): Stored {
    if (!(object instanceof LuaFunction)) object.journal = this.#heap.journal;
    return object;
  }
}
