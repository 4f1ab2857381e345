import { sha256 } from "@noble/hashes/sha2.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { equalBytes } from "../values/encoding.ts";
import type { Range } from "./frames.ts";

/** Sorts after every name. */
export const LAST_NAME = "~";

/** Equal at a hub and a body exactly if they have the same names in a range. */
export function digestOfNames(names: Iterable<string>): Uint8Array {
  const hash = sha256.create();
  for (const name of names) hash.update(utf8ToBytes(`${name} `));
  return hash.digest();
}

export function describeNothing(ranges: readonly Range[]): boolean {
  const nothing = digestOfNames([]);
  return ranges.every(({ digest }) => equalBytes(digest, nothing));
}
