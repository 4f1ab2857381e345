import { CursorsError } from "./errors.ts";

const MAX_NAME_LENGTH = 1000;

export function isName(input: unknown): input is string {
  const isText = typeof input === "string" && input.length > 0 && input.length <= MAX_NAME_LENGTH;
  return isText && !/[\p{Cc}\p{Cs}]/u.test(input);
}

export function readName(input: unknown, what: string): string {
  if (isName(input)) return input;
  const rule = `text of 1 to ${MAX_NAME_LENGTH} characters, with no control characters`;
  throw new CursorsError("INVALID_ARGUMENT", `${what} must be ${rule}`);
}

/** An id may be given as a whole number, such as an order's. */
export function readId(input: unknown, what = "id"): string {
  return readName(Number.isSafeInteger(input) || typeof input === "bigint" ? String(input) : input, what);
}

/** A body's id is its Ed25519 public key, in hex. */
export function isBodyId(text: string): boolean {
  return /^[0-9a-f]{64}$/.test(text);
}
