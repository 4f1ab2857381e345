// A token is its claims and their HMAC under the owner's token, so making one needs no hub, and checking one no rows.

import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, hexToBytes, randomBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { RIGHTS, type Right } from "../dataspace/shared/records.ts";
import { type Duration, parseDuration } from "../values/duration.ts";
import { decodeValue, encodeValue, equalBytes } from "../values/encoding.ts";
import { CursorsError } from "../values/errors.ts";
import { readScopeName } from "./address.ts";

const FORM = /^cm1\.((?:[0-9a-f]{2})+)\.([0-9a-f]{64})$/;
const NONCE_BYTES = 8;
const ID_DIGITS = 32;

export interface TokenOptions {
  scope: string;
  rights: readonly Right[];
  /** How long it lasts. For ever unless given. */
  ttl?: Duration;
}

export interface Claims {
  scope: string;
  rights: readonly Right[];
  /** By the hub's clock. */
  until: number | null;
  /** What a revocation names. The owner's token has none. */
  id: string | undefined;
}

function macOf(secret: string, bytes: Uint8Array): Uint8Array {
  return hmac(sha256, utf8ToBytes(secret), bytes);
}

/** Digests are compared, so the time that this takes says nothing of the secret. */
export function isSameSecret(given: string, secret: string): boolean {
  return equalBytes(macOf(secret, utf8ToBytes(given)), macOf(secret, utf8ToBytes(secret)));
}

export function readToken(given: unknown, what: string): string {
  if (typeof given === "string" && given !== "" && given.length <= 7000) return given;
  throw new CursorsError("INVALID_ARGUMENT", `${what} must be text of 1 to 7000 characters`);
}

/** Whoever was given a limited token would otherwise own the hub that it is mistakenly set on. */
export function readOwnerToken(given: unknown, what: string): string {
  const token = readToken(given, what);
  if (!FORM.test(token)) return token;
  throw new CursorsError("INVALID_ARGUMENT", `${what} is a token for one scope, and not a hub's own`);
}

/** Makes a token for one scope of the hub whose own token is `ownerToken`. */
export function createToken(ownerToken: string, options: TokenOptions): string {
  const { scope, rights, ttl, ...others } = { ...options };
  const invalid = (problem: string): CursorsError => new CursorsError("INVALID_ARGUMENT", problem);
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw invalid(`a token has no option "${unknown}"; its options are scope, rights and ttl`);
  if (!Array.isArray(rights) || rights.length === 0 || !rights.every((right) => RIGHTS.includes(right)))
    throw invalid(`the rights of a token must be one or more of ${RIGHTS.join(", ")}`);
  readOwnerToken(ownerToken, "the owner's token");
  const until = ttl === undefined ? null : Date.now() + parseDuration(ttl, "ttl");
  const claims = encodeValue([readScopeName(scope), [...new Set(rights)], until, randomBytes(NONCE_BYTES)]);
  return `cm1.${bytesToHex(claims)}.${bytesToHex(macOf(ownerToken, claims))}`;
}

/** Nothing, unless the owner made it. */
export function claimsOf(token: string, ownerToken: string, scope: string): Claims | undefined {
  if (isSameSecret(token, ownerToken)) return { scope, rights: RIGHTS, until: null, id: undefined };
  const [, claims, mac] = FORM.exec(token) ?? [];
  if (claims === undefined || !isSameSecret(mac, bytesToHex(macOf(ownerToken, hexToBytes(claims))))) return undefined;
  const [named, rights, until] = decodeValue(hexToBytes(claims)) as [string, Right[], number | null];
  return { scope: named, rights, until, id: mac.slice(0, ID_DIGITS) };
}
