// An observation is a table that closes with its loop. It holds the batch of changes that it was last given.

import {
  continuation,
  type Frame,
  LuaTable,
  type LuaValue,
  libraryTable,
  NO_VALUES,
  native,
  natives,
  type Results,
  saveFrame,
  toLua,
} from "../../lua/index.ts";
import { closeOver } from "../../lua/runtime/native.ts";
import { type LuaFunction, listOf } from "../../lua/runtime/value.ts";
import { textToByteString } from "../../lua/syntax/byte-text.ts";
import { captureFrom } from "../../values/pattern.ts";
import type { SpaceWaits } from "../space-packet.ts";
import { currentFacet, isFacetOpen } from "./facets.ts";
import { readLuaOptions } from "./options.ts";
import { readInterest } from "./patterns.ts";
import { intend, type Primitives, refuse, step, waitFor } from "./primitive.ts";
import {
  countIn,
  durationOf,
  isOwnHandle,
  momentAfter,
  newOwnHandle,
  nextSlot,
  TIMED_OUT,
  toLuaMatch,
} from "./space-arguments.ts";

const METATABLE = "cursors observation";

/** Each costs the commit a row for every match, which fuel does not count. */
const MAX_OBSERVATIONS_PER_STEP = 1000;

function slotOf(observation: LuaValue): number | undefined {
  const slot = countIn(observation, "observation");
  return slot !== 0 && isFacetOpen(countIn(observation, "facet") ?? 0) ? slot : undefined;
}

/** Whether a table is an observation that the continuation with this id has begun, and not ended. */
export function isOpenObservation(table: LuaTable, id: string): boolean {
  const isOwn = table.metatable === libraryTable(METATABLE) && table.get("continuation") === textToByteString(id);
  return isOwn && slotOf(table) !== undefined;
}

/** The batch is kept last first, so that each change is taken off its end. */
function takeChange(observation: LuaTable): LuaValue[] | undefined {
  const batch = observation.get("batch");
  const change = batch instanceof LuaTable ? batch.get(batch.length) : undefined;
  if (!(batch instanceof LuaTable && change instanceof LuaTable)) return undefined;
  batch.set(batch.length, undefined);
  observation.set("after", change.get("sequence"));
  return [change.get("change"), change.get("match"), change.get("id")];
}

/** Its slot is the observation. */
const receiving = continuation("cursors.observe:receiving", {
  resume({ slots }: Frame, input: Results): Results {
    const observation = slots[0] as LuaTable;
    observation.set("batch", listOf(input)[0]);
    return takeChange(observation) ?? input;
  },
});

const nextChange = native("cursors.observe:next", function (this: LuaFunction): Results {
  const observation = this.upvalues[0] as LuaTable;
  if (!isOwnHandle(observation)) refuse("only the continuation that began an observation can go on with it");
  const slot = slotOf(observation);
  if (slot === undefined) return undefined;
  const change = takeChange(observation);
  if (change !== undefined) return change;
  const until = momentAfter(observation.get("timeout"), "timeout");
  waitFor({ kind: "observe", slot, after: countIn(observation, "after") ?? 0, until });
  return saveFrame(receiving, 0, [observation]);
});

function observe(pattern: LuaValue, given: LuaValue): Results {
  const options = readLuaOptions(given, ["timeout", "scope"], "cursors.observe");
  const interest = readInterest("observe", pattern, options.scope);
  const timeout = durationOf(options.timeout, "timeout") ?? null;
  if (++step().intended.observations > MAX_OBSERVATIONS_PER_STEP) {
    refuse(`one step may begin ${MAX_OBSERVATIONS_PER_STEP} observations at most`);
  }
  const [facet, slot] = [currentFacet().id, nextSlot()];
  intend({ kind: "observe", interest, facet, slot }, interest.pattern.length);
  const observation = newOwnHandle({ observation: slot, facet, timeout });
  observation.setMetatable(libraryTable(METATABLE));
  return [closeOver(nextChange, [observation]), undefined, undefined, observation];
}

function close(observation: LuaValue): Results {
  const slot = slotOf(observation);
  if (slot === undefined || !(observation instanceof LuaTable) || !isOwnHandle(observation)) return NO_VALUES;
  intend({ kind: "unobserve", slot });
  for (const field of ["observation", "batch"]) observation.set(field, undefined);
  return NO_VALUES;
}

function toBatch(answer: SpaceWaits["observe"]["answer"]): LuaValue[] {
  if (answer === undefined) return [undefined];
  if (answer.changes.length === 0) return TIMED_OUT;
  const capture = captureFrom(answer.pattern);
  const batch = new LuaTable();
  for (const each of answer.changes.toReversed()) {
    const change = toLua({
      change: each.isAdded ? "added" : "removed",
      id: each.key,
      sequence: each.sequence,
    }) as LuaTable;
    change.set("match", toLuaMatch(each, capture));
    batch.append(change);
  }
  return [batch];
}

export const observing: Primitives<"observe"> = {
  functions: { observe },
  resumers: { observe: { resume: toBatch } },
  hiddenModules: [
    {
      name: METATABLE,
      isHidden: true,
      fields: natives(METATABLE, { __close: close }),
      internals: [nextChange, receiving],
    },
  ],
};
