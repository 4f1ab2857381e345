// A connection that a client brings from its last server. Its caller has had the answer to `connect` and cannot be
// given another, so what goes wrong here becomes its status.

import { readStanding } from "../dataspace/shared/scopes.ts";
import type { Session } from "../machine/session.ts";
import type { Connection, ConnectionStatus, Sharing } from "../machine/sharing-types.ts";
import { readSignal } from "../machine/validate.ts";
import { CursorsError } from "../values/errors.ts";
import type { ConnectionPosition } from "./open-connections.ts";

const RETRY_MS = 1000;
/** What a later try may get past. */
const PASSING_CODES = ["LOAD_FAILED", "STORAGE_FULL", "STORAGE_FAILED", "DATABASE_BUSY"];

/** Gives a `connect` that also answers the repeat of one. */
export function inheritingConnections(session: Session, connect: Sharing["connect"]): Sharing["connect"] {
  const inherited = new Map<string, InheritedConnection>();
  return async (url, options) => {
    const { call } = session;
    if (call?.position == null) {
      const connection = await connect(url, options);
      // Its next try would replace the new one.
      await inherited.get(options.scope)?.close();
      return connection;
    }
    const position = call.position as ConnectionPosition;
    // Answers carry a position back, and only the client knows when this one changes.
    call.position = undefined;
    const connection = new InheritedConnection(session, options.scope);
    if (position === "closed") await connection.close();
    else {
      inherited.set(options.scope, connection);
      await connection.open(() => connect(url, options));
    }
    return connection;
  };
}

class InheritedConnection implements Connection {
  readonly #session: Session;
  readonly #scope: string;
  /** Flushes that wait for the connection to open, or to be given up. */
  readonly #waiting = new Set<() => void>();
  #opened: Connection | undefined;
  #state: "offline" | "refused" | "closed" = "offline";
  #error: CursorsError | undefined;
  #retryAt: number | undefined;

  constructor(session: Session, scope: string) {
    this.#session = session;
    this.#scope = scope;
  }

  /** Resolves after the first try. */
  async open(connect: () => Promise<Connection>): Promise<void> {
    if (this.#state !== "offline" || this.#session.isClosing) return;
    try {
      this.#opened = await connect();
      if (this.#state !== "offline") await this.#opened.close();
    } catch (thrown) {
      if (this.#state !== "offline") return;
      this.#error = thrown as CursorsError;
      if (PASSING_CODES.includes(this.#error.code)) {
        const { clock } = this.#session.body;
        this.#retryAt = clock.now() + RETRY_MS;
        clock.setTimer(() => void this.open(connect), RETRY_MS);
        return;
      }
      this.#state = "refused";
    }
    for (const wake of this.#waiting) wake();
  }

  async status(): Promise<ConnectionStatus> {
    if (this.#opened !== undefined) return this.#opened.status();
    const { store } = this.#session.body;
    const error = this.#state === "closed" ? undefined : this.#error;
    return {
      state: this.#state,
      problem: error && { code: error.code, message: error.message },
      ...this.#session.readOnce(() => readStanding(store, this.#scope)),
      retryAt: this.#state === "offline" ? this.#retryAt : undefined,
    };
  }

  async flush(options?: { signal?: AbortSignal }): Promise<void> {
    const signal = readSignal(options?.signal);
    if (this.#opened === undefined && this.#state === "offline" && !signal?.aborted) await this.#nextChange(signal);
    signal?.throwIfAborted();
    if (this.#opened === undefined) throw this.#error;
    return this.#opened.flush(options);
  }

  async close(): Promise<void> {
    if (this.#state === "offline") {
      this.#state = "closed";
      this.#error = new CursorsError("CONNECTION_CLOSED", "the connection has been closed");
    }
    for (const wake of this.#waiting) wake();
    await this.#opened?.close();
  }

  #nextChange(signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#waiting.delete(wake);
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      this.#waiting.add(wake);
      signal?.addEventListener("abort", wake);
    });
  }
}
