// A client that has lost its server cannot know which of its calls were applied, so it makes them all again. Each
// change of a call stores its result in its own transaction, and a repeated call is given that in place of a second change.

import { sql } from "../store/sql.ts";
import type { Transaction } from "../store/transaction.ts";
import { decodeValue, encodeValue } from "../values/encoding.ts";
import type { Value } from "../values/value.ts";

type Apply<Result> = (transaction: Transaction) => Result;
/** One step of a call. It may be taken many times, and its latest result is the one kept, which must be plain data. */
export type Recorder = <Result>(apply: Apply<Result>) => Apply<Result>;

const SLOTS_A_CALL = 256;

const upsert = sql<[client: string, call: number, step: number, result: Uint8Array]>(
  "INSERT OR REPLACE INTO call_records (client, call, step, result) VALUES (?, ?, ?, ?)",
);
const select = sql<[client: string, call: number, step: number], { result: Uint8Array }>(
  "SELECT result FROM call_records WHERE client = ? AND call = ? AND step = ?",
);
const deleteOfCall = sql<[client: string, call: number]>("DELETE FROM call_records WHERE client = ? AND call = ?");
const selectClients = sql<[], { client: string }>("SELECT DISTINCT client FROM call_records");
const deleteOfClient = sql<[client: string]>("DELETE FROM call_records WHERE client = ?");

export interface RecordedCall {
  readonly isRepeat: boolean;
  /** How far the iterator that it made has come. The client keeps this, and gives it back with a repeat. */
  position: unknown;
  /** Gives the same numbers in a repeat, so that it finds the rows that it made before. */
  nextSlot(): number;
  nextStep(): Recorder;
  /** The client will not repeat it. */
  forget(): void;
}

/** The records of one client. */
export class CallRecords {
  readonly #client: string;
  /** Deleted along with the next record, which spares them a commit of their own. */
  readonly #forgotten: number[] = [];

  constructor(client: string) {
    this.#client = client;
  }

  begin(number: number, isRepeat: boolean, position: unknown): RecordedCall {
    let slots = 0;
    let steps = 0;
    return {
      isRepeat,
      position,
      nextSlot: () => number * SLOTS_A_CALL + slots++,
      nextStep: () => this.#recorder(number, steps++, isRepeat),
      forget: () => void (steps > 0 && this.#forgotten.push(number)),
    };
  }

  #recorder(number: number, step: number, isRepeat: boolean): Recorder {
    let uses = 0;
    return <Result>(apply: Apply<Result>): Apply<Result> => {
      const mayBeDone = isRepeat && uses++ === 0;
      return (transaction) => {
        const record = mayBeDone ? transaction.use(select).get(this.#client, number, step) : undefined;
        if (record !== undefined) return decodeValue(record.result) as Result;
        const result = apply(transaction);
        transaction.use(upsert).run(this.#client, number, step, encodeValue(result as Value));
        this.#deleteForgotten(transaction);
        return result;
      };
    };
  }

  /** If the transaction fails they stay, until the client has gone. */
  #deleteForgotten(transaction: Transaction): void {
    for (const number of this.#forgotten.splice(0)) transaction.use(deleteOfCall).run(this.#client, number);
  }
}

export function deleteRecordsOf(transaction: Transaction, isGone: (client: string) => boolean): void {
  for (const { client } of transaction.use(selectClients).all()) {
    if (isGone(client)) transaction.use(deleteOfClient).run(client);
  }
}
