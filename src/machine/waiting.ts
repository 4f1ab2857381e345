import { selectUnsettled } from "../outbox/statements.ts";
import type { Body } from "../scheduler/body.ts";
import { findWaitHandler } from "../scheduler/waits/index.ts";
import type { ContinuationRow } from "../store/continuations.ts";
import { Grants } from "../store/grants.ts";
import type { WaitingFor } from "./types.ts";

export function describeWait(
  { store, programs, clock }: Body,
  row: ContinuationRow,
): { waitingFor?: WaitingFor; blockedOn: string[] } {
  if (row.status === "sleeping" || row.status === "awaiting") {
    return { waitingFor: findWaitHandler(row.kind)?.describe?.(store, row), blockedOn: [] };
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
  return { waitingFor: { kind: "grant", capabilities }, blockedOn: capabilities };
}
