import type { KeyPair } from "../dataspace/identity.ts";
import type { Batch, ServerSettings } from "../executor/serve.ts";
import type { QueryRunner } from "../query/runner.ts";
import type { Pool } from "./pool.ts";

/** "alive" and "gone" are proven. Where neither can be, a worker's lease decides. */
export type Liveness = "alive" | "gone" | "unknown";

/** Threads that each run `createServer`, answering once when they are ready and then once for each batch. */
export interface Threads {
  /** Comes with the threads, so that a host which has none is built without it. */
  readonly Pool: typeof Pool;
  /** How many can compute at once. */
  readonly parallelism: number;
  start(settings: ServerSettings, options: ThreadOptions): Thread;
}

export interface ThreadOptions {
  /** Whether it should end by itself when it has long been idle. It then gives no error. */
  readonly mayRetire: boolean;
  onAnswers(answers: Uint8Array): void;
  onEnd(error: unknown): void;
}

export interface Thread {
  send(batch: Batch): void;
  /** Nothing more is heard of it. */
  stop(): Promise<void>;
}

/** A WebSocket that may not be open yet. Nothing is heard of it after `close`. */
export interface Socket {
  send(message: Uint8Array | string): void;
  close(): void;
}

export interface SocketListener {
  onMessage(message: Uint8Array | string): void;
  onClose(reason: string): void;
}

/** What the scheduler needs of its surroundings, besides a driver and a clock. */
export interface Host {
  /** Describes this process to the `livenessOf` of others. */
  readonly process: string;
  /** Whether other connections may write to the database. */
  readonly isShared: boolean;
  /**
   * The token of the client that the machine is opened for, if that client can outlive this thread and go on with
   * another. Every worker of the body then belongs to such a client, and keeps what it has while the client is alive.
   */
  readonly client?: string;
  /** Runs read-only SQL away from the machine's thread. */
  readonly queries: QueryRunner;
  /** Without these, every step runs on the machine's thread. */
  readonly threads?: Threads;
  /** An unpredictable whole number below `RANDOM_RANGE`. */
  random(): number;
  /** Makes the key pair of a new body. */
  generateKeys(): Promise<KeyPair>;
  openSocket(url: string, listener: SocketListener): Promise<Socket>;
  /** Calls back soon, after pending promises and I/O have had their turn. */
  defer(callback: () => void): void;
  /** Makes room for later commits at one go. Called once, under the write lock. */
  reserveLog?(): void;
  /** Holds proof that this worker is alive, until it is withdrawn or the process ends. */
  provePresence(token: string): void;
  /** Removes this worker's proof, or what is left of a dead one's. */
  withdrawPresence(token: string): void;
  livenessOf(token: string, process: string): Liveness;
  /** Hints to other connections that something has committed. A hint may be lost. */
  sendHint(): void;
  onHint(listener: () => void): void;
  /** Called after the driver is closed. */
  close(): void;
}

export const RANDOM_RANGE = 2 ** 48 - 1;

/** 96 random bits, in hex. */
export function randomToken(host: Host): string {
  return host.random().toString(16).padStart(12, "0") + host.random().toString(16).padStart(12, "0");
}
