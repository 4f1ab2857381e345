// The little of the Workers runtime that the hub uses, so that neither it nor its users need Cloudflare's types.

export interface HibernatableSocket {
  send(message: Uint8Array): void;
  close(code: number): void;
  serializeAttachment(value: unknown): void;
  deserializeAttachment(): unknown;
}

export interface SqlCursor {
  toArray(): Record<string, unknown>[];
  readonly rowsWritten: number;
}

export interface ObjectState {
  readonly storage: {
    readonly sql: { exec(sql: string, ...parameters: unknown[]): SqlCursor; readonly databaseSize: number };
    transactionSync(work: () => void): void;
    getAlarm(): Promise<number | null>;
    setAlarm(at: number): Promise<void>;
  };
  acceptWebSocket(socket: HibernatableSocket): void;
  getWebSockets(): HibernatableSocket[];
  setWebSocketAutoResponse(pair: object): void;
  getWebSocketAutoResponseTimestamp(socket: HibernatableSocket): Date | null;
  blockConcurrencyWhile(work: () => Promise<void>): Promise<void>;
}

export interface Environment {
  /** The namespace of `ScopeHub`. */
  SCOPES: { idFromName(name: string): unknown; get(id: unknown): { fetch(request: Request): Promise<Response> } };
  /** A secret: the owner's token. */
  HUB_TOKEN?: string;
  /** Limits that differ from the defaults, or their JSON. */
  HUB_LIMITS?: object | string;
}

export const runtime = globalThis as unknown as {
  WebSocketPair: new () => Record<0 | 1, HibernatableSocket>;
  WebSocketRequestResponsePair: new (request: string, response: string) => object;
};
