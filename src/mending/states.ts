// Reads and rewrites stored Lua states. No Lua code runs.

import { loadProgram } from "../executor/library.ts";
import { idOfHandle } from "../executor/primitives/children.ts";
import { holdsAssertions } from "../executor/primitives/facets.ts";
import { isOpenObservation } from "../executor/primitives/observing.ts";
import { type LuaProgram, LuaState, toLua, unpackForeignValues } from "../lua/index.ts";
import { editLocal } from "../lua/mend/edit-local.ts";
import { framesOf } from "../lua/mend/holders.ts";
import { Translator } from "../lua/mend/translation.ts";
import { Version } from "../lua/mend/version.ts";
import { isRaisingFrame } from "../lua/runtime/closing.ts";
import { runningChain } from "../lua/state/inspect.ts";
import type { Programs } from "../store/programs.ts";
import { getField, type ValueMap } from "../values/value.ts";
import type { StoredState } from "./past.ts";
import { Refusal } from "./refusal.ts";

const UNMETERED = { fuel: 2 ** 50, memoryBytes: Number.POSITIVE_INFINITY, host: { log(): void {} } };

/** Keeps what it has worked out about programs, so one serves a whole call and no more. */
export class States {
  readonly #programs: Programs;
  readonly #loaded = new Map<string, LuaProgram>();
  readonly #irs = new Map<number, string>();
  readonly #translators = new Map<LuaProgram, Map<string, Translator>>();

  constructor(programs: Programs) {
    this.#programs = programs;
  }

  irOf(program: number): string {
    const ir = this.#irs.get(program) ?? this.#programs.readIr(program);
    this.#irs.set(program, ir);
    return ir;
  }

  #load(ir: string): LuaProgram {
    const program = this.#loaded.get(ir) ?? loadProgram(ir);
    this.#loaded.set(ir, program);
    return program;
  }

  open({ program, chunks, seed }: StoredState): OpenState {
    const loaded = this.#load(this.irOf(program));
    const state =
      seed === undefined ? LuaState.restore(loaded, chunks) : LuaState.start(loaded, String(seed), chunks[0]);
    return new OpenState(state, (ir) => this.#translator(loaded, ir));
  }

  #translator(source: LuaProgram, ir: string): Translator {
    const byTarget = this.#translators.get(source) ?? new Map<string, Translator>();
    const translator = byTarget.get(ir) ?? new Translator(source, this.#load(ir));
    this.#translators.set(source, byTarget.set(ir, translator));
    return translator;
  }
}

export class OpenState {
  /** The names among the given locals that have found a place. */
  readonly used = new Set<string>();
  readonly #state: LuaState;
  readonly #translatorTo: (ir: string) => Translator;

  constructor(state: LuaState, translatorTo: (ir: string) => Translator) {
    this.#state = state;
    this.#translatorTo = translatorTo;
  }

  /** Whether it waits in a `<close>` handler that an error or a cancel has called. */
  get isUnwinding(): boolean {
    return this.#state.isClosing || runningChain(this.#state.heap.root).flatMap(framesOf).some(isRaisingFrame);
  }

  get joinableIds(): string[] {
    if (!this.#state.heap.program.ir.mayJoin) return [];
    return this.#state.tables().flatMap((table) => idOfHandle(table) ?? []);
  }

  holdsCode(parcel: Uint8Array): boolean {
    return this.#within(() => unpackForeignValues(parcel) === undefined);
  }

  /** The rows behind assertions and observations are deleted when they end, so no later continuation can have them. */
  requireNoHoldings(id: string, cursor: number): void {
    const holding = this.#within(() => {
      if (holdsAssertions()) return "held assertions";
      return this.#state.tables().some((table) => isOpenObservation(table, id)) ? "was observing" : undefined;
    });
    if (holding !== undefined)
      throw new Refusal(`at cursor ${cursor} it ${holding}, which cannot be restored; fork it at an earlier cursor`);
  }

  edit(locals: ValueMap): void {
    const { heap } = this.#state;
    const version = new Version(heap.program.ir);
    for (const [name, value] of Object.entries(locals))
      if (this.#within(() => editLocal(heap, version, name, toLua(value)))) this.used.add(name);
  }

  /** Gives a base, for the program with this IR if one is given. The state is then spent. */
  save(ir?: string, locals: ValueMap = {}, isForked = false): Uint8Array {
    const { heap } = this.#state;
    if (ir !== undefined) {
      if (isForked) this.#translatorTo(ir).requireSameGlobals();
      this.#within(() =>
        this.#translatorTo(ir).translate(heap, (name) => {
          const value = getField(locals, name);
          if (value !== undefined) this.used.add(name);
          return value === undefined ? undefined : { value: toLua(value) };
        }),
      );
    }
    return heap.chain.save(true).bytes;
  }

  #within<Result>(work: () => Result): Result {
    return this.#state.within(UNMETERED, work);
  }
}
