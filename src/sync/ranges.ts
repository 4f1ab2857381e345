import { sha256 } from "@noble/hashes/sha2.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";

/** Sorts after every name. */
export const LAST_NAME = "~";

/** Equal at a hub and a body exactly if they have the same names in a range. */
export function digestOfNames(names: Iterable<string>): Uint8Array {
  const hash = sha256.create();
  for (const name of names) hash.update(utf8ToBytes(`${name} `));
  return hash.digest();
}
