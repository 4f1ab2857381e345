// A facet is a to-be-closed value. So it ends on return, error and cancel alike, and in order with the program's own
// `<close>` variables. The root facet, number 0, is ended by the scheduler.

import {
  call,
  closeAbove,
  continuation,
  type Frame,
  findOpenClosable,
  type LibraryModule,
  type LuaError,
  LuaTable,
  type LuaValue,
  libraryTable,
  NO_VALUES,
  natives,
  openClosable,
  type Results,
  saveFrame,
  UNWIND,
} from "../../lua/index.ts";
import { checkFunction, checkTable } from "../../lua/library/arguments.ts";
import { errorOfChild } from "./children.ts";
import { readLuaOptions } from "./options.ts";
import { type Primitives, refuse, step, waitFor } from "./primitive.ts";
import { countIn, SLOTS } from "./space-arguments.ts";

export const ROOT_FACET = 0;

/** Holds each open facet under its id, and the `last` id given out. */
const OPEN_FACETS = "cursors facets";
const METATABLE = "cursors facet";

export interface Facet {
  readonly id: number;
  /** Whether its assertions come back with the body. */
  readonly republish: boolean;
}

/** The facet that is to own an assertion or an observation. */
export function currentFacet(): Facet {
  const facet = markInnermost("hasHoldings");
  return { id: idOf(facet), republish: republishes(facet) };
}

/** The id of the facet to which a new child belongs. */
export function adoptChild(): number {
  return idOf(markInnermost("hasChildren"));
}

export function isFacetOpen(id: number): boolean {
  return id === ROOT_FACET || libraryTable(OPEN_FACETS).get(id) !== undefined;
}

/** Counts an open facet's assertions, which a continuation that goes on from this state would have to hold. */
export function countAssertions(id: number, change: 1 | -1): void {
  const tally = id === ROOT_FACET ? libraryTable(SLOTS) : (libraryTable(OPEN_FACETS).get(id) as LuaTable);
  tally.set("assertions", (countIn(tally, "assertions") ?? 0) + change);
}

export function holdsAssertions(): boolean {
  const open = libraryTable(OPEN_FACETS);
  const tallies: LuaValue[] = [libraryTable(SLOTS)];
  for (let position = open.advance(0); position !== 0; position = open.advance(position))
    tallies.push(open.valueAt(position));
  return tallies.some((tally) => (countIn(tally, "assertions") ?? 0) > 0);
}

/** Whether a frame is that of `cursors.facet`, running the function of this facet. */
export function isFrameOfFacet(frame: Frame, id: number): boolean {
  return frame.callee === running && frame.slots[0] === id;
}

function innermostFacet(): LuaTable | undefined {
  const metatable = libraryTable(METATABLE);
  return findOpenClosable((value) => value instanceof LuaTable && value.metatable === metatable) as
    | LuaTable
    | undefined;
}

function markInnermost(flag: "hasChildren" | "hasHoldings"): LuaTable | undefined {
  const facet = innermostFacet();
  if (facet !== undefined && facet.get(flag) === undefined) facet.set(flag, true);
  return facet;
}

function republishes(facet: LuaTable | undefined): boolean {
  return facet?.get("republish") !== false;
}

function idOf(facet: LuaTable | undefined): number {
  return (facet?.get("id") as number | undefined) ?? ROOT_FACET;
}

/** Its slots are the facet's id, and the height from which to close. */
const running = continuation("cursors.facet:running", {
  resume: ({ slots }: Frame, results: Results): Results => finish(slots[1] as number, results),
  recover: ({ slots }: Frame, error: LuaError): Results => closeAbove(slots[1] as number, error, "raise"),
});

/** Holds the function's results while the facet ends. */
const finishing = continuation("cursors.facet:finishing", {
  resume: ({ slots }: Frame): Results => slots[0] as Results,
});

function finish(height: number, results: Results): Results {
  return closeAbove(height, undefined, "raise") === UNWIND ? saveFrame(finishing, 0, [results]) : results;
}

function facet(body: LuaValue, given: LuaValue): Results {
  checkFunction(body, 1);
  const outer = innermostFacet();
  const { republish = republishes(outer) } = readLuaOptions(given, ["republish"], "cursors.facet");
  if (typeof republish !== "boolean") refuse("republish must be true or false");
  const open = libraryTable(OPEN_FACETS);
  const id = ((open.get("last") as number | undefined) ?? ROOT_FACET) + 1;
  const opened = new LuaTable();
  for (const [key, value] of Object.entries({ id, outer: idOf(outer), republish })) opened.set(key, value);
  opened.setMetatable(libraryTable(METATABLE));
  open.set("last", id);
  open.set(id, opened);
  const height = openClosable(opened);
  const results = call(body, NO_VALUES);
  return results === UNWIND ? saveFrame(running, 0, [id, height]) : finish(height, results);
}

/** Facets that suspended coroutines opened inside this one end with it. */
function close(value: LuaValue, error: LuaValue): Results {
  const open = libraryTable(OPEN_FACETS);
  const closed = checkTable(value, 1);
  if (open.get(idOf(closed)) !== closed) return NO_VALUES;
  const ending = [closed];
  for (const outer of ending) {
    // No facet has been opened since, as is usual, so none can be inside it.
    if (open.get("last") === idOf(outer)) continue;
    for (let position = open.advance(0); position !== 0; position = open.advance(position)) {
      const inner = open.valueAt(position);
      if (inner instanceof LuaTable && inner.get("outer") === idOf(outer)) ending.push(inner);
    }
  }
  const facets = ending.map(idOf);
  const hasChildren = ending.some((each) => each.get("hasChildren"));
  // Behind a barrier this raises, and the facets stay open until the one around them ends.
  const results = hasChildren ? waitFor({ kind: "facet", facets, isFailing: error !== undefined }) : NO_VALUES;
  if (!hasChildren && ending.some((each) => each.get("hasHoldings"))) step().intents.push({ kind: "release", facets });
  for (const id of facets) open.set(id, undefined);
  return results;
}

const hiddenModules: LibraryModule[] = [
  { name: OPEN_FACETS, isHidden: true, isPrivate: true, fields: {} },
  { name: METATABLE, isHidden: true, fields: natives(METATABLE, { __close: close }), internals: [running, finishing] },
];

export const facets: Primitives<"facet"> = {
  functions: { facet },
  resumers: {
    facet: {
      resume(failed): LuaValue[] {
        if (failed !== undefined) throw errorOfChild(failed);
        return NO_VALUES;
      },
    },
  },
  hiddenModules,
};
