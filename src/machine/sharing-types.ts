import type { Right } from "../dataspace/shared/records.ts";
import type { ConnectionStatus } from "../sync/link/link.ts";
import type { Verification } from "../sync/verify.ts";

export type { ConnectionStatus, Right, Verification };

export interface ConnectOptions {
  /** The scope that the hub keeps. Tuples, mail and waits that name it are shared from now on. */
  scope: string;
  /** May be left out only to read a public scope. */
  token?: string;
  /** The capabilities that the scope's members may `exec` with on this body. With none named, it runs nothing for them. */
  offer?: readonly string[];
}

export interface Connection {
  status(): Promise<ConnectionStatus>;
  /** Resolves once the hub has stored all that this body had published in the scope at the call. */
  flush(options?: { signal?: AbortSignal }): Promise<void>;
  /** Disconnects. The scope stays shared, so what is published in it waits for the next `connect`. */
  close(): Promise<void>;
}

export interface Sharing {
  /** This body's id, which is its Ed25519 public key in hex. */
  bodyId(): Promise<string>;
  /**
   * Joins a shared scope at its hub, and keeps reconnecting. Resolves once the hub has admitted the body or has proved
   * out of reach; rejects if the hub refuses the token.
   */
  connect(url: string, options: ConnectOptions): Promise<Connection>;
  /** Checks what other bodies sent against their signatures: the history of one continuation, or else everything. */
  verify(id?: string): Promise<Verification>;
}
