// There is no second connection to be had, so a query runs on the machine's own, between its turns. SQLite's progress
// handler keeps the limits of time and memory.

import { failedAnswer, QueryReader } from "../../query/reader.ts";
import { outOfMemory, outOfTime, type QueryAnswer, type QueryRequest, type QueryRunner } from "../../query/runner.ts";
import { CursorsError } from "../../values/errors.ts";
import { defer } from "./defer.ts";
import { openDriver, type WasmDriver } from "./driver.ts";

const INSTRUCTIONS_A_LOOK = 1000;

/** Answers the queries of every machine on one connection. */
export class LocalQueries {
  readonly #driver: WasmDriver;
  #reader: QueryReader | undefined;
  #findExcess: () => CursorsError | undefined = () => undefined;
  #excess: CursorsError | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(driver: WasmDriver) {
    this.#driver = driver;
  }

  /** For one machine. */
  runner(): QueryRunner {
    let closedWith: Error | undefined;
    return {
      run: (request, signal) =>
        this.#inTurn(() => {
          if (closedWith !== undefined) throw closedWith;
          signal?.throwIfAborted();
          return this.#answer(request);
        }),
      locate(path): never {
        throw new CursorsError("ATTACH_FAILED", `${path} could not be attached: a browser's body sees no other file`);
      },
      async close(reason): Promise<void> {
        closedWith = reason;
      },
    };
  }

  /** Lets the machines have a turn before each query, however many are waiting. */
  #inTurn(answer: () => QueryAnswer): Promise<QueryAnswer> {
    const answered = this.#last.then(() => new Promise<void>(defer)).then(answer);
    this.#last = answered.catch(() => {});
    return answered;
  }

  #answer(request: QueryRequest): QueryAnswer {
    const { sqlite, connection } = this.#driver;
    const { limits } = request;
    this.#reader ??= new QueryReader(
      {
        ...this.#driver,
        select: (sql, parameters) => {
          const { columns, rows } = this.#driver.select(sql, parameters);
          return { columns, rows: this.#watch(rows) };
        },
      },
      openDriver(sqlite, ":memory:"),
    );
    const stopAt = performance.now() + limits.queryMs;
    // This build of SQLite does not count its allocations, so it is the growth of its whole memory that is bounded.
    const mostBytes = connection.heap.bytes.length + limits.queryMemoryBytes;
    this.#excess = undefined;
    this.#findExcess = () => {
      if (performance.now() > stopAt) return outOfTime(limits);
      return connection.heap.bytes.length > mostBytes ? outOfMemory(limits) : undefined;
    };
    const answer = this.#reader.answer(request);
    return this.#excess === undefined ? answer : failedAnswer(this.#excess);
  }

  /** Only while the user's statement runs, so that the rollback after it cannot be interrupted. */
  *#watch<Row>(rows: Iterable<Row>): Generator<Row> {
    const { sqlite, connection } = this.#driver;
    const look = (): number => {
      this.#excess ??= this.#findExcess();
      return this.#excess === undefined ? 0 : 1;
    };
    sqlite.capi.sqlite3_progress_handler(connection.database, INSTRUCTIONS_A_LOOK, look, 0);
    try {
      yield* rows;
    } finally {
      sqlite.capi.sqlite3_progress_handler(connection.database, 0, 0, 0);
    }
  }
}
