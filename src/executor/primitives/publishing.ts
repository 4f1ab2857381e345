import { ArgumentError, type LuaTable, type LuaValue, NO_VALUES, type Results, toLua } from "../../lua/index.ts";
import type { Publication, Slot } from "../space-packet.ts";
import { readLeaseMs } from "../space-requests.ts";
import { countAssertions, currentFacet, isFacetOpen } from "./facets.ts";
import { readLuaOptions } from "./options.ts";
import { readTuple } from "./patterns.ts";
import { catchably, intend, type Primitives, refuse } from "./primitive.ts";
import {
  countIn,
  dataOf,
  intendToPublish,
  isOwnHandle,
  newOwnHandle,
  nextSlot,
  requesting,
  requireOwnScope,
  SLOTS,
} from "./space-arguments.ts";

function readPublication(
  sort: "assertion" | "tuple",
  tuple: LuaValue,
  options: { attributes?: LuaValue; scope?: LuaValue },
): Publication {
  const data = readTuple(tuple);
  const attributes = dataOf(options.attributes, "attributes");
  return requesting((requests) => requests.publication(sort, data, attributes, dataOf(options.scope, "scope")));
}

function leaseOf(given: LuaValue): number {
  return catchably(() => readLeaseMs(dataOf(given, "lease")));
}

function readHandle(handle: LuaValue, scope: LuaValue): Slot & { hasEnded: boolean } {
  const [facet, slot] = [countIn(handle, "facet"), countIn(handle, "assertion")];
  if (facet === undefined || slot === undefined) throw new ArgumentError(1, "handle of an assertion expected");
  if (!isOwnHandle(handle as LuaTable))
    refuse("only the continuation that made an assertion can replace or retract it");
  requireOwnScope(handle as LuaTable, scope, "assertion");
  return { facet, slot, hasEnded: (handle as LuaTable).get("retracted") === true || !isFacetOpen(facet) };
}

export const publishing: Primitives<never> = {
  functions: {
    out(tuple, given): Results {
      const options = readLuaOptions(given, ["attributes", "ttl", "id", "scope"], "cursors.out");
      intendToPublish(readPublication("tuple", tuple, options), options);
      return NO_VALUES;
    },
    assert(tuple, given): Results {
      const options = readLuaOptions(given, ["attributes", "lease", "scope"], "cursors.assert");
      const publication = readPublication("assertion", tuple, options);
      const leaseMs = leaseOf(options.lease);
      const { id: facet, republish } = currentFacet();
      const slot = nextSlot();
      intend({ kind: "assert", publication, hold: { facet, slot, leaseMs, republish } }, publication.content.length);
      countAssertions(facet, 1);
      const attributes = dataOf(options.attributes, "attributes");
      return newOwnHandle({ assertion: slot, facet, scope: publication.scope, attributes, lease: leaseMs, republish });
    },
    replace(handle, tuple, given): Results {
      const options = readLuaOptions(given, ["attributes", "scope"], "cursors.replace");
      const { facet, slot, hasEnded } = readHandle(handle, options.scope);
      if (hasEnded) refuse("the assertion has ended, so it cannot be replaced; assert the tuple instead");
      const held = handle as LuaTable;
      const attributes = options.attributes ?? held.get("attributes");
      const publication = readPublication("assertion", tuple, { attributes, scope: held.get("scope") });
      const hold = { facet, slot, leaseMs: leaseOf(held.get("lease")), republish: held.get("republish") !== false };
      intend({ kind: "replace", publication, hold }, publication.content.length);
      if (options.attributes !== undefined) held.set("attributes", toLua(dataOf(attributes, "attributes")));
      return handle;
    },
    retract(handle, given): Results {
      const { facet, slot, hasEnded } = readHandle(handle, readLuaOptions(given, ["scope"], "cursors.retract").scope);
      if (!hasEnded) {
        intend({ kind: "retract", facet, slot });
        countAssertions(facet, -1);
      }
      (handle as LuaTable).set("retracted", true);
      return NO_VALUES;
    },
  },
  resumers: {},
  hiddenModules: [{ name: SLOTS, isHidden: true, isPrivate: true, fields: {} }],
};
