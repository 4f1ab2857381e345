/** A failure that callers can act on. `code` is stable across releases; the message is for people. */
export class CursorsError extends Error {
  override name = "CursorsError";
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** The message of anything that was thrown. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
