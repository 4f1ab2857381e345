import type { QueryParameters, Row } from "../query/runner.ts";
import type { OutOptions, ScopeOptions, SendOptions, TupleInput } from "./space-types.ts";
import type { Handle, Program, SpawnOptions } from "./types.ts";

export interface RunResult {
  /** How many rows the statement itself inserted, updated or deleted. */
  changes: number;
  /** Meaningful only after an INSERT into a table that has rowids. */
  lastInsertRowid: number | bigint;
}

/** What the function of a transaction is given. It works only until that function returns. */
export interface Transaction {
  run(sql: string, parameters?: QueryParameters): RunResult;
  get<Result = Row>(sql: string, parameters?: QueryParameters): Result | undefined;
  all<Result = Row>(sql: string, parameters?: QueryParameters): Result[];
  /** Any number of statements, with no parameters. */
  exec(sql: string): void;
  /** The handle can be used once the transaction has resolved. */
  spawn(program: Program | string, args?: unknown, options?: SpawnOptions): Handle;
  /** False if its `id` had been used. */
  out(tuple: TupleInput, options?: OutOptions): boolean;
  /** False if its `id` had been used at this address. */
  send(address: string, value: unknown, options?: SendOptions): boolean;
}

/** One call of a `Transaction`, as data. With `changes`, a `run` fails the transaction unless it changes that many rows. */
export type TransactionStep =
  | { run: string; params?: QueryParameters; changes?: number }
  | { get: string; params?: QueryParameters }
  | { all: string; params?: QueryParameters }
  | { exec: string }
  | ({ spawn: Program | string; args?: unknown } & SpawnOptions)
  | ({ out: TupleInput } & OutOptions)
  | ({ send: string; value: unknown } & SendOptions);

/** What the call that a step names would give. */
export type StepResult<Step> = Step extends unknown
  ? {
      run: RunResult;
      get: Row | undefined;
      all: Row[];
      exec: undefined;
      spawn: Handle;
      out: boolean;
      send: boolean;
    }[keyof Step & keyof Transaction]
  : never;

export interface ShareOptions extends ScopeOptions {
  /** The mailboxes to send to: one for each body that is to receive. */
  to: string | readonly string[];
}

export interface ReceiveOptions extends ScopeOptions {
  /** The ids of the bodies whose changes are accepted. Any body's, unless given. */
  from?: string | readonly string[];
}

export interface ReceiverStatus {
  /** "standby" while another receiver of this body holds the address. */
  state: "receiving" | "blocked" | "standby" | "closed";
  /** Why it is blocked. */
  problem: { code: string; message: string } | undefined;
  /** How many envelopes this receiver has applied, and how many it has set aside. */
  applied: number;
  refused: number;
}

export interface TableReceiver {
  status(): Promise<ReceiverStatus>;
  /** Applies all that has reached this body, or as much as it can, and then gives the status. */
  catchUp(): Promise<ReceiverStatus>;
  /** Sets aside the envelope that blocks it, and goes on as `catchUp` does. */
  skip(): Promise<ReceiverStatus>;
  /** What has not been applied stays in the mailbox. */
  close(): Promise<void>;
}

export interface Tables {
  /** From now on, what any transaction of this body changes in these tables is sent as mail in the same commit. */
  share(tables: string | readonly string[], options: ShareOptions): Promise<void>;
  /** Stops sending: in every scope and to every address, unless some are named. False if nothing was being sent. */
  unshare(tables: string | readonly string[], options?: Partial<ShareOptions>): Promise<boolean>;
  /** Applies the changes that arrive at an address, while this machine is open and `changes:TABLE` is granted. */
  receive(address: string, options?: ReceiveOptions): Promise<TableReceiver>;
}

export interface Application {
  readonly tables: Tables;
  /**
   * The application's own SQL, with spawns, tuples and mail, in one commit. `work` is synchronous and is called once at
   * most. It cannot cross a port.
   */
  transaction<Result>(work: (transaction: Transaction) => Result): Promise<Result>;
  /** The same as data, which can cross a port. Gives each step's result. */
  transaction<const Steps extends readonly TransactionStep[]>(
    steps: Steps,
  ): Promise<{ -readonly [Index in keyof Steps]: StepResult<Steps[Index]> }>;
}
