import { cancel } from "../scheduler/cancel.ts";
import { pause, resume } from "../scheduler/pausing.ts";
import { requireKept } from "../store/continuations.ts";
import { readLogs, sequenceBeforeLast } from "../store/logs.ts";
import type { Value } from "../values/value.ts";
import { readEntries } from "./history.ts";
import { inspect } from "./inspect.ts";
import { withMending } from "./lazy-mending.ts";
import { awaitResult } from "./result.ts";
import type { Session } from "./session.ts";
import type {
  ForkOptions,
  Handle,
  HistoryEntry,
  Inspection,
  LogEntry,
  NewSource,
  Upgraded,
  UpgradeOptions,
  WatchEvent,
  WatchOptions,
} from "./types.ts";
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

  static keyOf(handle: ContinuationHandle): number {
    return handle.#key;
  }

  result<Result = Value>(): Promise<Result> {
    return awaitResult(this.#session, this.#key, this.id) as Promise<Result>;
  }

  async inspect(): Promise<Inspection> {
    return this.#session.read(() => inspect(this.#session.body, this.#kept()));
  }

  async history(options: { limit?: number } = {}): Promise<HistoryEntry[]> {
    requireKnown(options, ["limit"], "history");
    return this.#session.read(() => readEntries(this.#session.body.store, this.#kept(), limitOf(options)));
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
        this.#kept(),
        Math.max(readCount(after, "after", 0), skipped),
        limitOf(options),
        familyOf(options),
      );
    });
  }

  watch(options: WatchOptions & { states?: boolean } = {}): AsyncIterableIterator<WatchEvent> {
    requireKnown(options, ["after", "cursor", "states", "signal", "family"], "watch");
    return watch(this.#session, this.#key, {
      after: readCount(options.after ?? 0, "after", 0),
      cursor: readCount(options.cursor ?? 0, "cursor", 0),
      withStates: readChoice(options.states ?? false, [true, false], "states"),
      withFamily: familyOf(options),
      signal: readSignal(options.signal),
    }) as AsyncIterableIterator<WatchEvent>;
  }

  upgrade(program: NewSource, options: UpgradeOptions = {}): Promise<Upgraded> {
    return withMending(this.#session, ({ upgrade }) => upgrade(this.#session, this.#key, program, options));
  }

  retry(): Promise<void> {
    return withMending(this.#session, ({ retry }) => retry(this.#session, this.#key));
  }

  async fork(options: ForkOptions = {}): Promise<Handle> {
    const forked = await withMending(this.#session, ({ fork }) => fork(this.#session, this.#key, options));
    return new ContinuationHandle(this.#session, ...forked);
  }

  async pause(): Promise<boolean> {
    return this.#session.change((transaction) => pause(transaction, this.#kept()));
  }

  async resume(): Promise<boolean> {
    return this.#session.change((transaction) => resume(transaction, this.#kept(), this.id));
  }

  async cancel(options: { force?: boolean } = {}): Promise<boolean> {
    requireKnown(options, ["force"], "cancel");
    const isForced = readChoice(options.force ?? false, [true, false], "force");
    return this.#session.change((transaction) =>
      cancel(transaction, this.#session.body, this.#kept(), "requested", isForced),
    );
  }

  #kept(): number {
    return requireKept(this.#session.body.store, this.#key);
  }
}

function limitOf({ limit }: { limit?: number }): number {
  return limit === undefined ? NO_LIMIT : readCount(limit, "limit", 1);
}

function familyOf({ family = false }: { family?: boolean }): boolean {
  return readChoice(family, [true, false], "family");
}
