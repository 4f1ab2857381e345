import { blockedOfFamily } from "../scheduler/unblock.ts";
import { isFinal, readContinuation } from "../store/continuations.ts";
import { readLogs } from "../store/logs.ts";
import { ANY_CONTINUATION } from "./observers.ts";
import type { Session } from "./session.ts";
import { readSummary } from "./summaries.ts";
import type { WatchEvent } from "./types.ts";
import { describeWait } from "./waiting.ts";

const LINES_PER_READ = 1000;

/** Reads from the database each time that it is notified, so a slow reader queues nothing in memory. */
export function watch(
  session: Session,
  key: number,
  after: number,
  withFamily: boolean,
  signal?: AbortSignal,
): AsyncIterableIterator<WatchEvent> {
  const { call } = session;
  // What has been given so far. A repeated call goes on from where its client had come.
  const position = (call?.position as { sequence: number; status: string } | undefined) ?? {
    sequence: after,
    status: "",
  };
  if (call !== undefined) call.position = position;
  let isOver = false;
  let wakeReader = (): void => {};

  function stop(): void {
    isOver = true;
    wakeReader();
  }

  async function* events(): AsyncGenerator<WatchEvent> {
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
    try {
      while (!isOver && !signal?.aborted) {
        if (failure !== undefined) throw failure.error;
        if (!hasNews) {
          await new Promise<void>((resolve) => {
            wakeReader = resolve;
          });
          continue;
        }
        const { lines, status } = session.read(() => readNews(session, key, position.sequence, withFamily));
        hasNews = lines.length === LINES_PER_READ;
        for (const line of lines) {
          position.sequence = line.sequence;
          yield { type: "log", ...line };
        }
        // A status follows every line that was committed before it.
        if (lines.length === LINES_PER_READ) continue;
        if (JSON.stringify(status) !== position.status) {
          position.status = JSON.stringify(status);
          yield status;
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
): { lines: ReturnType<typeof readLogs>; status: Extract<WatchEvent, { type: "status" }> } {
  const { store } = body;
  const { id, status, cursor } = readSummary(store, key);
  const own = describeWait(body, readContinuation(store, key));
  const [blocked] = withFamily && own.blockedOn.length === 0 ? blockedOfFamily(store, id, 1) : [];
  return {
    lines: readLogs(store, key, after, LINES_PER_READ, withFamily),
    status: {
      type: "status",
      status,
      cursor,
      ...(blocked ? describeWait(body, readContinuation(store, blocked.key)) : own),
    },
  };
}
