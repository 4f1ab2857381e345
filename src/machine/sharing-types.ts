export interface ConnectOptions {
  /** The scope that the hub keeps. Tuples, mail and waits that name it are shared from now on. */
  scope: string;
  /** May be left out only to read a public scope. */
  token?: string;
  /** The capabilities that the scope's members may `exec` with on this body. With none named, it runs nothing for them. */
  offer?: readonly string[];
}

export type Right = "read" | "assert" | "take" | "exec";

export interface ConnectionStatus {
  /** "standby" while another process or tab of this body holds the connection. "refused" is for good. */
  state: "online" | "offline" | "standby" | "refused" | "closed";
  /** Why it is offline or refused, or else what the hub last refused. */
  problem: { code: string; message: string } | undefined;
  /** What the token permits, as of the last time that the hub was reached. */
  rights: Right[];
  /** How many records are waiting for the hub's receipt. */
  queued: number;
}

export interface Connection {
  status(): Promise<ConnectionStatus>;
  /** Resolves once the hub has stored all that this body had published in the scope at the call. */
  flush(options?: { signal?: AbortSignal }): Promise<void>;
  /** Disconnects. The scope stays shared, so what is published in it waits for the next `connect`. */
  close(): Promise<void>;
}

export interface Verification {
  /** The bodies whose signatures were checked, and how many records each signed. */
  signers: { body: string; records: number }[];
  /** Empty if all is as it was signed. */
  faults: string[];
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
