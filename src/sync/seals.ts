// A body's records in a scope form a chain: each digest covers its record and the digest before. A seal signs a run of
// digests, so one record can be checked without the others, and the chain is the same however it is cut into batches.

import { sha256 } from "@noble/hashes/sha2.js";
import { hexToBytes } from "@noble/hashes/utils.js";
import { RecentCache } from "../executor/recent-cache.ts";
import { encodeValue, equalBytes } from "../values/encoding.ts";

export const DIGEST_BYTES = 32;
export const SIGNATURE_BYTES = 64;
const CACHED_KEYS = 1024;

type Key = Awaited<ReturnType<typeof crypto.subtle.importKey>>;
type Bytes = Uint8Array<ArrayBuffer>;

export interface Seal {
  body: string;
  /** The place in the chain of the first record, counting from 1. */
  first: number;
  /** The digest before the first record's, then that of each record. */
  digests: Uint8Array;
  signature: Uint8Array;
}

export function nextDigest(previous: Uint8Array, record: Uint8Array): Uint8Array {
  return sha256.create().update(previous).update(record).digest();
}

export function chainOf(previous: Uint8Array, records: readonly Uint8Array[]): Uint8Array {
  const digests = new Uint8Array((records.length + 1) * DIGEST_BYTES);
  digests.set(previous);
  for (const [position, record] of records.entries())
    digests.set(nextDigest(digestAt(digests, position), record), (position + 1) * DIGEST_BYTES);
  return digests;
}

/** The digest before the record at `position`. */
export function digestAt(digests: Uint8Array, position: number): Uint8Array {
  return digests.subarray(position * DIGEST_BYTES, (position + 1) * DIGEST_BYTES);
}

export function headOf(digests: Uint8Array): Uint8Array {
  return digests.subarray(-DIGEST_BYTES);
}

export function isUnderSeal({ digests }: Seal, position: number, record: Uint8Array): boolean {
  return equalBytes(nextDigest(digestAt(digests, position), record), digestAt(digests, position + 1));
}

export function sealText(scope: string, { first, digests }: Pick<Seal, "first" | "digests">): Uint8Array {
  return encodeValue(["cursor-machine batch", scope, first, digests]);
}

export function helloText(scope: string, nonce: Uint8Array): Uint8Array {
  return encodeValue(["cursor-machine hello", scope, nonce]);
}

export type Signer = (text: Uint8Array) => Promise<Uint8Array>;

export async function signerOf(privateKey: Uint8Array): Promise<Signer> {
  const key = await crypto.subtle.importKey("pkcs8", privateKey as Bytes, "Ed25519", false, ["sign"]);
  return async (text) => new Uint8Array(await crypto.subtle.sign("Ed25519", key, text as Bytes));
}

export class Verifier {
  readonly #keys = new RecentCache<string, Key>(CACHED_KEYS);

  async isSigned(body: string, text: Uint8Array, signature: Uint8Array): Promise<boolean> {
    try {
      const key =
        this.#keys.get(body) ??
        (await crypto.subtle.importKey("raw", hexToBytes(body) as Bytes, "Ed25519", false, ["verify"]));
      this.#keys.set(body, key);
      return await crypto.subtle.verify("Ed25519", key, signature as Bytes, text as Bytes);
    } catch {
      // The id is no public key.
      return false;
    }
  }

  isSealed(scope: string, seal: Seal): Promise<boolean> {
    return this.isSigned(seal.body, sealText(scope, seal), seal.signature);
  }
}
