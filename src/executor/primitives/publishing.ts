import { ArgumentError, type LuaTable, type LuaValue, NO_VALUES, type Results } from "../../lua/index.ts";
import type { Publication, Slot } from "../space-packet.ts";
import { readLeaseMs } from "../space-requests.ts";
import { currentFacet, isFacetOpen } from "./facets.ts";
import { readLuaOptions } from "./options.ts";
import { readTuple } from "./patterns.ts";
import { catchably, type Primitives, refuse } from "./primitive.ts";
import {
  countIn,
  dataOf,
  intend,
  intendToPublish,
  isOwnHandle,
  newOwnHandle,
  nextSlot,
  requesting,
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

function readHandle(handle: LuaValue): Slot & { hasEnded: boolean } {
  const [facet, slot] = [countIn(handle, "facet"), countIn(handle, "assertion")];
  if (facet === undefined || slot === undefined) throw new ArgumentError(1, "handle of an assertion expected");
  if (!isOwnHandle(handle as LuaTable))
    refuse("only the continuation that made an assertion can replace or retract it");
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
      const leaseMs = catchably(() => readLeaseMs(dataOf(options.lease, "lease")));
      const { id: facet, republish } = currentFacet();
      const slot = nextSlot();
      intend({ kind: "assert", publication, hold: { facet, slot, leaseMs, republish } }, publication.content.length);
      return newOwnHandle({ assertion: slot, facet });
    },
    replace(handle, tuple, given): Results {
      const { facet, slot, hasEnded } = readHandle(handle);
      if (hasEnded) refuse("the assertion has ended, so it cannot be replaced; assert the tuple instead");
      const options = readLuaOptions(given, ["attributes"], "cursors.replace");
      const attributes = dataOf(options.attributes, "attributes");
      const { content, grant } = requesting((requests) => requests.content(readTuple(tuple), attributes));
      intend({ kind: "replace", facet, slot, content, grant, keepsAttributes: attributes === null }, content.length);
      return handle;
    },
    retract(handle): Results {
      const { facet, slot, hasEnded } = readHandle(handle);
      if (!hasEnded) intend({ kind: "retract", facet, slot });
      (handle as LuaTable).set("retracted", true);
      return NO_VALUES;
    },
  },
  resumers: {},
  hiddenModules: [{ name: SLOTS, isHidden: true, isPrivate: true, fields: {} }],
};
