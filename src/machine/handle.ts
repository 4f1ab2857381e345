import { cancel } from "../scheduler/cancel.ts";
import { readLogs, sequenceBeforeLast } from "../store/logs.ts";
import type { Value } from "../values/value.ts";
import { readEntries } from "./history.ts";
import { inspect } from "./inspect.ts";
import { awaitResult } from "./result.ts";
import type { Session } from "./session.ts";
import type { Handle, HistoryEntry, Inspection, LogEntry, WatchEvent } from "./types.ts";
import { readChoice, readCount, readSignal, requireKnown } from "./validate.ts";
import { watch } from "./watch.ts";

const NO_LIMIT = -1;

export class ContinuationHandle implements Handle {
  readonly id: string;
  readonly #session: Session;
  readonly #key: number;

  constructor(session: Session, key: number, id: string) {
    this.id = id;
    this.#session = session;
    this.#key = key;
  }

  result<Result = Value>(): Promise<Result> {
    return awaitResult(this.#session, this.#key, this.id) as Promise<Result>;
  }

  async inspect(): Promise<Inspection> {
    return this.#session.read(() => inspect(this.#session.body, this.#key));
  }

  async history(options: { limit?: number } = {}): Promise<HistoryEntry[]> {
    requireKnown(options, ["limit"], "history");
    return this.#session.read(() => readEntries(this.#session.body.store, this.#key, limitOf(options)));
  }

  async logs(options: { after?: number; limit?: number; last?: number; family?: boolean } = {}): Promise<LogEntry[]> {
    requireKnown(options, ["after", "limit", "last", "family"], "logs");
    const { store } = this.#session.body;
    const { after = 0, last } = options;
    return this.#session.read(() => {
      const skipped =
        last === undefined ? 0 : sequenceBeforeLast(store, this.#key, readCount(last, "last", 1), familyOf(options));
      return readLogs(
        store,
        this.#key,
        Math.max(readCount(after, "after", 0), skipped),
        limitOf(options),
        familyOf(options),
      );
    });
  }

  watch(options: { after?: number; signal?: AbortSignal; family?: boolean } = {}): AsyncIterableIterator<WatchEvent> {
    requireKnown(options, ["after", "signal", "family"], "watch");
    return watch(
      this.#session,
      this.#key,
      readCount(options.after ?? 0, "after", 0),
      familyOf(options),
      readSignal(options.signal),
    );
  }

  async cancel(options: { force?: boolean } = {}): Promise<boolean> {
    requireKnown(options, ["force"], "cancel");
    const isForced = readChoice(options.force ?? false, [true, false], "force");
    return this.#session.change((transaction) =>
      cancel(transaction, this.#session.body, this.#key, "requested", isForced),
    );
  }
}

function limitOf({ limit }: { limit?: number }): number {
  return limit === undefined ? NO_LIMIT : readCount(limit, "limit", 1);
}

function familyOf({ family = false }: { family?: boolean }): boolean {
  return readChoice(family, [true, false], "family");
}
