import { narrowAllow } from "../../executor/capabilities.ts";
import type { Ending, Joined, SpawnRequest } from "../../executor/child-packet.ts";
import { asCancelled } from "../../executor/failure.ts";
import type { Waits } from "../../executor/packet.ts";
import { readCheckpointValue, setCheckpointValue } from "../../store/checkpoints.ts";
import { addChild, readChildren } from "../../store/children.ts";
import { type ContinuationRow, isCancelling, type Position, wake } from "../../store/continuations.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";
import { decodeValue, encodeValue } from "../../values/encoding.ts";
import { CursorsError } from "../../values/errors.ts";
import { canonical } from "../../values/value.ts";
import type { Body } from "../body.ts";
import { considerPlacing } from "../exec/placements.ts";
import { dismissFailures, findFailedChild } from "../family.ts";
import {
  awaitCleanup,
  cancelAndAwait,
  closeJoins,
  type JoinRule,
  openJoins,
  readAwaited,
  readJoined,
} from "../joins.ts";
import { release } from "../release.ts";
import { spawn } from "../spawn.ts";
import { runAtOnce } from "./checkpoint.ts";
import type { Parking, WaitHandler, WaitingFor } from "./wait-handler.ts";

const SHOWN_IDS = 20;

function awaiting(value?: unknown): Parking {
  return {
    status: "awaiting",
    wakeAt: null,
    pending: 1,
    value: value === undefined ? null : encodeValue(canonical(value, "the wait")),
  };
}

function stored<Request>(reader: Reader, waiter: Position): Request {
  return decodeValue(readCheckpointValue(reader, waiter.head) as Uint8Array) as Request;
}

function describe(reader: Reader, waiter: ContinuationRow): WaitingFor {
  return { kind: "children", ids: readAwaited(reader, waiter.head, SHOWN_IDS) };
}

function joining(
  rule: JoinRule,
  answer: (reader: Reader, waiter: Position) => Joined[],
): WaitHandler<"join"> & WaitHandler<"race"> & WaitHandler<"map"> {
  return {
    plan: () => awaiting(),
    register: (transaction: Transaction, waiter: Position, { ids }: { ids: string[] }, body: Body) =>
      openJoins(transaction, body, waiter, ids, rule),
    answer,
    /** A cancel reaches the children too, and they clean up before their parent does. */
    interrupt(transaction, waiter): void {
      if (waiter.cancelReason === "child") wake(transaction, waiter.key);
      else awaitCleanup(transaction, waiter);
    },
    leave: closeJoins,
    describe,
  };
}

function allOrFirstFault(reader: Reader, waiter: Position): Joined[] {
  const joined = readJoined(reader, waiter);
  const fault = joined.find(({ ending }) => ending?.kind !== "done");
  return fault === undefined ? joined.sort((left, right) => left.position - right.position) : [fault];
}

function endChildren(transaction: Transaction, waiter: Position, facets?: readonly number[]): void {
  const keys = readChildren(transaction, waiter.key, ["live", "held"], facets).map(({ child }) => child);
  cancelAndAwait(transaction, waiter, keys);
}

type FacetRequest = Waits["facet"]["request"];

const facet: WaitHandler<"facet"> = {
  plan: ({ facets, isFailing }) => awaiting({ facets, isFailing }),
  register: (transaction, waiter, { facets }) => endChildren(transaction, waiter, facets),
  answer(reader, waiter): Joined | undefined {
    const { facets, isFailing } = stored<FacetRequest>(reader, waiter);
    return isFailing ? undefined : findFailedChild(reader, waiter, ["fatal", "failed"], facets)?.child;
  },
  leave(transaction, waiter, _wasDelivered, body): void {
    const { facets } = stored<FacetRequest>(transaction, waiter);
    closeJoins(transaction, waiter);
    dismissFailures(transaction, waiter.key, facets);
    release(transaction, body, waiter.key, facets);
  },
  describe,
};

const ending: WaitHandler<"ending"> = {
  plan: (wait) => awaiting(wait.ending),
  register: (transaction, waiter) => endChildren(transaction, waiter),
  answer(reader, waiter): Ending {
    const own = stored<Ending>(reader, waiter);
    const failed = own.kind === "failed" ? undefined : findFailedChild(reader, waiter, ["fatal", "failed"]);
    const isCancelled = own.kind === "done" && isCancelling(waiter.cancelReason);
    return failed?.child.ending ?? (isCancelled ? asCancelled(own) : own);
  },
  leave: closeJoins,
  describe,
};

const spawning: WaitHandler<"spawn"> = {
  plan: () => runAtOnce({ value: null }),
  register(transaction, waiter, request, body): void {
    setCheckpointValue(transaction, waiter.head, encodeValue(trySpawn(transaction, body, waiter, request)));
  },
  answer: stored,
};

function trySpawn(
  transaction: Transaction,
  body: Body,
  parent: Position,
  request: SpawnRequest,
): Waits["spawn"]["answer"] {
  const { programs } = body;
  const { id, args, facet: facetId } = request;
  try {
    const named = programs.find(request.name);
    const { needs, allow } = programs.get(named);
    const program = programs.variant(
      transaction,
      named,
      request.needs ?? needs,
      narrowAllow(programs.get(parent.program).allow, allow),
    );
    const child = spawn(transaction, body, { id, program, args, startAt: null, deadlineAt: null, cause: parent });
    if (facetId !== undefined) {
      addChild(
        transaction,
        { child, parent: parent.key, facet: facetId, fork: null, standing: "live", isJoinable: 1 },
        null,
      );
    }
    if (request.where)
      considerPlacing(transaction, body, { key: child, family: parent.family, program }, request.where);
    return { id };
  } catch (thrown) {
    if (thrown instanceof CursorsError && ["PROGRAM_NOT_FOUND", "ID_CONFLICT"].includes(thrown.code))
      return { refusal: thrown.message };
    throw thrown;
  }
}

export const CHILD_WAITS = {
  join: joining("all", allOrFirstFault),
  map: joining("map", allOrFirstFault),
  race: joining("any", (reader, waiter) => readJoined(reader, waiter, true)),
  facet,
  ending,
  spawn: spawning,
};
