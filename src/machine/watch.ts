import { blockedOfFamily } from "../scheduler/unblock.ts";
import { findCheckpointValue, readShownSince } from "../store/checkpoints.ts";
import { isFinal, readContinuation, requireKept } from "../store/continuations.ts";
import { readLogs } from "../store/logs.ts";
import { sql } from "../store/sql.ts";
import type { Value } from "../values/value.ts";
import { decodeIfAny } from "./history.ts";
import { ANY_CONTINUATION } from "./observers.ts";
import type { Session } from "./session.ts";
import { readSummary } from "./summaries.ts";
import type { StateEvent, WatchEvent } from "./types.ts";
import { describeWait } from "./waiting.ts";

const LINES_PER_READ = 1000;

interface Request {
  after: number;
  cursor: number;
  withStates: boolean;
  withFamily: boolean;
  signal: AbortSignal | undefined;
}

/** The last line, state and status that were given. */
type Position = { sequence: number; cursor: number; status: string };

/** The note of a failed attempt bears the cursor that asked for the effect, and is written after it. */
const selectLastPassed = sql<[continuation: number, cursor: number], { key: number }>(`
  SELECT key FROM logs WHERE continuation = ? AND cursor + (source = 'effect') <= ? ORDER BY key DESC LIMIT 1`);

/** Reads from the database each time that it is notified, so a slow reader queues nothing in memory. */
export function watch(session: Session, key: number, request: Request): AsyncIterableIterator<WatchEvent | StateEvent> {
  const { after, cursor, withStates, withFamily, signal } = request;
  const { call, body } = session;
  // What has been given so far. A repeated call goes on from where its client had come.
  const position = (call?.position as Position | undefined) ?? { sequence: after, cursor, status: "" };
  if (call !== undefined) call.position = position;
  let isOver = false;
  let wakeReader = (): void => {};

  function stop(): void {
    isOver = true;
    wakeReader();
  }

  async function* events(): AsyncGenerator<WatchEvent | StateEvent> {
    let hasNews = true;
    let failure: { error: unknown } | undefined;
    const notify = (): void => {
      hasNews = true;
      wakeReader();
    };
    const fail = (error: unknown): void => {
      failure = { error };
      notify();
    };
    const unsubscribe = session.observers.ofChanges.add(withFamily ? ANY_CONTINUATION : key, { notify, fail });
    signal?.addEventListener("abort", stop);
    const readState = (checkpoint: number): Value | undefined =>
      decodeIfAny(session.readOnce(() => findCheckpointValue(body.store, checkpoint)));
    let states: { key: number; cursor: number }[] = [];

    /** The states that were committed before a cursor. */
    function* statesBefore(end: number): Generator<StateEvent> {
      for (let next = states.at(-1); next !== undefined && next.cursor < end; next = states.at(-1)) {
        states.pop();
        position.cursor = next.cursor;
        const state = readState(next.key);
        if (state !== undefined) yield { type: "state", cursor: next.cursor, state };
      }
    }

    try {
      if (cursor > 0 && !signal?.aborted) {
        const passed = session.readOnce(() => body.store.use(selectLastPassed).get(key, cursor));
        position.sequence = Math.max(position.sequence, passed?.key ?? 0);
      }
      while (!isOver && !signal?.aborted) {
        if (failure !== undefined) throw failure.error;
        if (!hasNews) {
          await new Promise<void>((resolve) => {
            wakeReader = resolve;
          });
          continue;
        }
        const { lines, status, shown } = session.read(() => readNews(session, key, position.sequence, withFamily));
        if (withStates && shown !== null && states[0]?.key !== shown)
          states = session.readOnce(() => readShownSince(body.store, shown, position.cursor)).reverse();
        hasNews = lines.length === LINES_PER_READ;
        for (const line of lines) {
          if (line.from === undefined) yield* statesBefore(line.source === "print" ? line.cursor : line.cursor + 1);
          position.sequence = line.sequence;
          yield { type: "log", ...line };
        }
        // A status follows every line that was committed before it.
        if (lines.length === LINES_PER_READ) continue;
        yield* statesBefore(Number.POSITIVE_INFINITY);
        if (JSON.stringify(status) !== position.status) {
          position.status = JSON.stringify(status);
          yield shown === null ? status : { ...status, state: readState(shown) };
        }
        if (isFinal(status.status)) return;
      }
    } finally {
      unsubscribe();
      signal?.removeEventListener("abort", stop);
    }
  }

  // A generator's own `return` would queue behind a `next` that is waiting, perhaps for years.
  const generator = events();
  const finish = generator.return.bind(generator);
  generator.return = (value) => {
    stop();
    return finish(value);
  };
  return generator;
}

function readNews(
  { body }: Session,
  key: number,
  after: number,
  withFamily: boolean,
): { lines: ReturnType<typeof readLogs>; status: Extract<WatchEvent, { type: "status" }>; shown: number | null } {
  const { store } = body;
  const { id, status, cursor } = readSummary(store, requireKept(store, key));
  const row = readContinuation(store, key);
  const own = describeWait(body, row);
  const [blocked] = withFamily && own.blockedOn.length === 0 ? blockedOfFamily(store, id, 1) : [];
  return {
    shown: row.shown,
    lines: readLogs(store, key, after, LINES_PER_READ, withFamily),
    status: {
      type: "status",
      status,
      cursor,
      ...(blocked ? describeWait(body, readContinuation(store, blocked.key)) : own),
    },
  };
}
