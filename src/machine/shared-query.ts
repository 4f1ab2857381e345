import { endWait, readQuery, storeQuery } from "../dataspace/interests.ts";
import { isAwaitingHub } from "../dataspace/shared/asks.ts";
import type { Entry, Interest } from "../executor/space-packet.ts";
import type { Transaction } from "../store/transaction.ts";
import { CursorsError } from "../values/errors.ts";
import type { HostFacet } from "./host-facet.ts";
import { ownerIn } from "./host-waits.ts";

/** A host's query of a shared scope. It has the hub's answer, or this body's view if the hub is lost meanwhile. */
export async function queryHub(facet: HostFacet, interest: Interest, limit: number): Promise<Entry[]> {
  const { session } = facet;
  const { valueBytes } = session.body.limits;
  const wait = facet.openWait(undefined);
  const { slot } = wait;

  function look(transaction: Transaction, isFirst: boolean): Entry[] | "waiting" | undefined {
    const owner = ownerIn(transaction);
    // A client may be making the call again, or the worker have been taken for dead.
    if (isFirst || readQuery(transaction, owner, slot).pattern === "") {
      endWait(transaction, owner, slot, false);
      storeQuery(transaction, { owner, slot, facet: facet.id, head: null, until: null }, interest, limit, valueBytes);
    }
    if (isAwaitingHub(transaction, owner, slot)) return "waiting";
    const { entries } = readQuery(transaction, owner, slot);
    endWait(transaction, owner, slot, false);
    return entries;
  }

  try {
    for (let isFirst = true; ; isFirst = false) {
      if (wait.interruption !== undefined) throw wait.interruption.reason;
      const found = await session.linkOwner.submit((transaction) => look(transaction, isFirst));
      if (found === undefined)
        throw new CursorsError(
          "LIMIT_EXCEEDED",
          `the matches come to more than ${valueBytes} bytes (valueBytes); give the query a limit`,
        );
      if (found !== "waiting") return found;
      await wait.news();
    }
  } finally {
    wait.close();
  }
}
