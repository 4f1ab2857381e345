// Values are stored as CBOR with minimal numbers and keys sorted shortest first, so equal values have equal bytes.

import { decode, encode } from "cborg";
import { CursorsError, messageOf } from "./errors.ts";
import type { Value } from "./value.ts";

export function encodeValue(value: Value): Uint8Array {
  return encode(value);
}

/** For a structure of our own, whose undefined fields are left out. */
export function encodePlain(structure: unknown): Uint8Array {
  return encode(structure, { ignoreUndefinedProperties: true });
}

/** Throws `DAMAGED_VALUE` unless the bytes hold exactly one value. */
export function decodeValue(bytes: Uint8Array): Value {
  try {
    return decode(bytes);
  } catch (cause) {
    throw new CursorsError("DAMAGED_VALUE", `a stored value is damaged: ${messageOf(cause)}`, { cause });
  }
}

export function equalBytes(left: Uint8Array, right: Uint8Array): boolean {
  return left.length === right.length && left.every((byte, index) => byte === right[index]);
}
