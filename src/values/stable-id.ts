import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { encodeValue } from "./encoding.ts";
import type { Value } from "./value.ts";

const STABLE_ID_DIGITS = 32;

/** SHA-256 of a value's encoding, in hex. Lists keep their parts apart: `["ab", "c"]` differs from `["a", "bc"]`. */
export function hashValue(value: Value): string {
  return bytesToHex(sha256(encodeValue(value)));
}

/** 128 bits, in hex, that depend on the parts alone: the same on every body and in every release. */
export function stableId(...parts: Value[]): string {
  return hashValue(parts).slice(0, STABLE_ID_DIGITS);
}
