/** One continuation's objects: its roots, its copy of the library, and the accounts kept on them. */
import { stringMetatable } from "../library/string-metatable.ts";
import { LuaCoroutine } from "../runtime/coroutine.ts";
import type { Frame } from "../runtime/frame.ts";
import { meter, outOfMemory, spend, takeSlice } from "../runtime/meter.ts";
import { LuaTable } from "../runtime/table.ts";
import { Cell, type LuaFunction, type LuaValue } from "../runtime/value.ts";
import { vm, type World } from "../runtime/vm.ts";
import { findReachable } from "./census.ts";
import { Chain } from "./chain.ts";
import { ChangeJournal, LAST_LIBRARY_ID } from "./change-journal.ts";
import type { LuaProgram } from "./program.ts";

export const ROOT_ID = LAST_LIBRARY_ID + 1;

/** A larger census keeps the host waiting, so it counts as work that cannot pause. */
const LARGEST_QUICK_CENSUS_BYTES = 64 * 2 ** 20;

export class Heap implements World {
  readonly program: LuaProgram;
  readonly root = new LuaCoroutine();
  readonly journal = new ChangeJournal();
  readonly chain = new Chain(this);
  /** By module. A table's id is its index here plus one. */
  readonly libraryTables: LuaTable[];
  readonly stringMetatable: LuaTable;
  random: number[] = [];
  lastObjectId = ROOT_ID;
  /** Whether the continuation is being unwound by `close`. */
  isClosing = false;
  /** The meter's count between steps. */
  allocatedBytes = 0;
  memoryLimitBytes = Number.POSITIVE_INFINITY;
  #liveBytes = 0;
  #isFullCensusOwed = false;

  constructor(program: LuaProgram) {
    const { templates } = program.library;
    this.program = program;
    this.root.id = ROOT_ID;
    this.root.status = "running";
    this.libraryTables = templates.map(({ shape, slots }, index) => {
      const table = new LuaTable(shape, slots);
      table.id = index + 1;
      table.journal = this.journal;
      return table;
    });
    for (const table of this.libraryTables) table.slots = this.pristineSlots(table);
    this.stringMetatable = this.libraryTable(stringMetatable.name);
  }

  libraryTable(name: string): LuaTable {
    return this.libraryTables[this.program.library.indices.get(name) as number];
  }

  libraryConstant(name: string): LuaValue {
    return this.program.library.constants.get(name);
  }

  /** What a library table held before the program ran. The array may be shared with other continuations. */
  pristineSlots(table: LuaTable): LuaValue[] {
    const { slots, links } = this.program.library.templates[table.id - 1];
    if (links.length === 0) return slots;
    const linked = slots.slice();
    for (const [slot, module] of links) linked[slot] = this.libraryTables[module];
    return linked;
  }

  /** A closure of a module's chunk, or with no name, of the program's. */
  moduleFunction(name: string | undefined): LuaFunction | undefined {
    const chunk = this.program.ir.chunks.find(({ module }) => module === name);
    if (chunk === undefined) return undefined;
    const prototype = this.program.prototypes.at(chunk.function);
    const globals = this.libraryTable("_G");
    return prototype.closure([prototype.ir.upvalues[0].isCell ? new Cell(globals) : globals]);
  }

  /** Due when the limit may have been passed, but not so often that counting becomes the program's main work. */
  isCensusDue(): boolean {
    const roomBytes = Math.max(this.memoryLimitBytes - this.#liveBytes, this.memoryLimitBytes / 4);
    return meter.allocatedBytes > roomBytes || (this.#isFullCensusOwed && vm.barrierCount === 0);
  }

  takeCensus(extra: Frame | undefined): void {
    const { bytes: liveBytes } = findReachable([this.root, vm.current, ...this.libraryTables], extra);
    // The locals of the calls outside a barrier are on the JS stack, where a census cannot see them.
    this.#isFullCensusOwed = vm.barrierCount > 0;
    this.#liveBytes = liveBytes;
    meter.allocatedBytes = 0;
    if (liveBytes > this.memoryLimitBytes) throw outOfMemory();
    const fuel = Math.ceil(liveBytes / 4);
    if (liveBytes > LARGEST_QUICK_CENSUS_BYTES) spend(fuel);
    else {
      meter.fuel -= fuel;
      takeSlice(vm.barrierCount === 0);
    }
  }
}
