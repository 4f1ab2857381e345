import { selectUnsettled } from "../outbox/statements.ts";
import type { Body } from "../scheduler/body.ts";
import { describePlacement } from "../scheduler/exec/placements.ts";
import { describeEntry } from "../scheduler/queues/entries.ts";
import { findWaitHandler } from "../scheduler/waits/index.ts";
import { type ContinuationRow, findContinuationKey, readContinuation } from "../store/continuations.ts";
import { Grants } from "../store/grants.ts";
import type { WaitingFor } from "./types.ts";

interface Description {
  waitingFor?: WaitingFor;
  blockedOn: string[];
}

export function describeWait(body: Body, row: ContinuationRow): Description {
  const isParked = row.status === "awaiting" || row.status === "blocked";
  const placement = isParked && row.family !== row.id ? describePlacement(body, row) : undefined;
  if (placement !== undefined)
    return { waitingFor: placement, blockedOn: row.pending === 0 ? describeHere(body, row).blockedOn : [] };
  const here = describeHere(body, row);
  if (here.waitingFor?.kind !== "children") return here;
  const unplaced = here.waitingFor.ids.flatMap((id) => {
    const key = findContinuationKey(body.store, id);
    const wait = key === undefined ? undefined : describePlacement(body, readContinuation(body.store, key));
    return wait?.kind === "placement" ? [{ id, reason: wait.reason }] : [];
  });
  return unplaced.length === 0 ? here : { ...here, waitingFor: { ...here.waitingFor, unplaced } };
}

function describeHere({ store, programs, clock }: Body, row: ContinuationRow): Description {
  if (row.status === "sleeping" || row.status === "awaiting") {
    const entry = row.kind === "start" ? describeEntry(store, row.key) : undefined;
    return { waitingFor: entry ?? findWaitHandler(row.kind)?.describe?.(store, row), blockedOn: [] };
  }
  if (row.status !== "blocked") return { blockedOn: [] };
  const grants = new Grants().reload(store);
  const now = clock.now();
  const lacking =
    row.pending === 0
      ? grants.unmet(programs.needsOf(row.program), row.family, now)
      : store
          .use(selectUnsettled)
          .all(row.head)
          .filter(({ status, capability }) => status === "blocked" && !grants.permits(capability, row.family, now))
          .map(({ capability }) => capability);
  const capabilities = [...new Set(lacking)];
  // It lacks nothing, and is paused or about to be let go.
  if (capabilities.length === 0) return { blockedOn: [] };
  return { waitingFor: { kind: "grant", capabilities }, blockedOn: capabilities };
}
