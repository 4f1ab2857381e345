// Values are stored as CBOR with the shortest numbers and sorted keys, so equal values have equal bytes.

import { decode, type EncodeOptions, encode, type Token } from "cborg";
import { CursorsError, messageOf } from "./errors.ts";
import type { Value } from "./value.ts";

type Entry = (Token | Token[])[];

/** By code unit, not by length first as CBOR suggests, because people read maps back in this order. */
function compareKeys(left: Entry, right: Entry): number {
  return (left[0] as Token).value < (right[0] as Token).value ? -1 : 1;
}

const ENCODE_OPTIONS: EncodeOptions = { mapSorter: compareKeys };

export function encodeValue(value: Value): Uint8Array {
  return encode(value, ENCODE_OPTIONS);
}

/** Throws `damaged_value` unless the bytes hold exactly one value. */
export function decodeValue(bytes: Uint8Array): Value {
  try {
    return decode(bytes);
  } catch (cause) {
    throw new CursorsError("damaged_value", `a stored value is damaged: ${messageOf(cause)}`, { cause });
  }
}

export function equalBytes(left: Uint8Array, right: Uint8Array): boolean {
  return left.length === right.length && left.every((byte, index) => byte === right[index]);
}
