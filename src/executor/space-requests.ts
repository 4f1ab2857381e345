// Checks what a program or a host asks of the dataspace, and puts it in the form that is stored.

import { parseDuration } from "../values/duration.ts";
import { decodeValue, encodeValue } from "../values/encoding.ts";
import { CursorsError } from "../values/errors.ts";
import { readName } from "../values/name.ts";
import { any, MAX_TUPLE_DEPTH, type Pattern, printPattern } from "../values/pattern.ts";
import { splitPattern } from "../values/shape.ts";
import { termsOf } from "../values/terms.ts";
import { isValueMap, type Value, type ValueMap } from "../values/value.ts";
import type { SpaceLimits } from "./limits.ts";
import { LOCAL_SCOPE, requireSpaceGrant } from "./space-authority.ts";
import type { Entry, Interest, Mode, Publication } from "./space-packet.ts";

const DEFAULT_LEASE_MS = 15_000;

const NO_ATTRIBUTES: ValueMap = {};

export function decodeContent(content: Uint8Array): [tuple: Value, attributes: ValueMap] {
  return decodeValue(content) as [Value, ValueMap];
}

export function readLeaseMs(given: unknown): number {
  const leaseMs = parseDuration(given ?? DEFAULT_LEASE_MS, "lease");
  if (leaseMs === 0) throw new CursorsError("INVALID_DURATION", "the lease of an assertion must be more than zero");
  return leaseMs;
}

export function mailValueOf({ content }: Entry): Value {
  return (decodeContent(content)[0] as Value[])[1];
}

/** What mail at an address looks like as a tuple. */
export function mailPattern(address: string): Pattern {
  return [address, any];
}

/** The requests of one caller. Each method throws a `CursorsError` unless the caller may make it. */
export class SpaceRequests {
  readonly #limits: SpaceLimits;
  readonly #allow: readonly string[] | undefined;

  constructor(limits: SpaceLimits, allow: readonly string[] | undefined) {
    this.#limits = limits;
    this.#allow = allow;
  }

  scope(given: unknown): string {
    const scope = given === undefined || given === null ? LOCAL_SCOPE : readName(given, "scope");
    requireSpaceGrant(this.#allow, "scope", scope);
    return scope;
  }

  publication(sort: "assertion" | "tuple", tuple: Value, attributes: Value, scope: unknown): Publication {
    return { sort, scope: this.scope(scope), ...this.content(tuple, attributes) };
  }

  content(tuple: Value, attributes: Value): Pick<Publication, "content" | "grant"> {
    const size = Array.isArray(tuple) ? tuple.length : isValueMap(tuple) ? Object.keys(tuple).length : 0;
    if (size === 0) throw new CursorsError("INVALID_VALUE", "a tuple must be a list or a map that is not empty");
    if (attributes !== null && !isValueMap(attributes)) {
      throw new CursorsError("INVALID_VALUE", "attributes must be a map of names to values");
    }
    return { grant: this.#grantOfKind(tuple), content: this.#encode(tuple, attributes ?? NO_ATTRIBUTES, "the tuple") };
  }

  mail(address: string, value: Value, scope: unknown): Publication {
    const grant = requireSpaceGrant(this.#allow, "mailbox", address);
    const content = this.#encode([address, value], NO_ATTRIBUTES, "the mail");
    return { sort: "mail", scope: this.scope(scope), content, grant };
  }

  /** The authority to reply is the request's `replyTo`, which cannot be guessed. */
  reply(replyTo: unknown, value: Value, scope: unknown): Publication {
    if (typeof replyTo !== "string") {
      throw new CursorsError("INVALID_ARGUMENT", "a reply needs the envelope of a request that was sent by exchange");
    }
    const content = this.#encode([replyTo, value], NO_ATTRIBUTES, "the reply");
    return { sort: "reply", scope: this.scope(scope), content, grant: "reply", expiresAt: 0 };
  }

  interest(mode: Mode, pattern: Pattern, scope: unknown): Interest {
    return this.#compile(mode, pattern, this.scope(scope), this.#grantOfKind(pattern));
  }

  receipt(address: string, scope: unknown): Interest {
    const grant = requireSpaceGrant(this.#allow, "mailbox", address);
    return this.#compile("receive", mailPattern(address), this.scope(scope), grant);
  }

  /** It matches the reply, but shows the address of the request: `replyTo` says nothing to a person. */
  exchange(
    address: string,
    value: Value,
    scope: unknown,
    replyTo: string,
    until: number | null,
  ): { request: Publication; interest: Interest } {
    const request = { ...this.mail(address, value, scope), replyTo, expiresAt: until ?? undefined };
    const interest = this.#compile("exchange", mailPattern(replyTo), request.scope, request.grant);
    return { request, interest: { ...interest, pattern: printPattern(mailPattern(address)) } };
  }

  #grantOfKind(tuple: Pattern): string {
    const kind = Array.isArray(tuple) && typeof tuple[0] === "string" ? tuple[0] : undefined;
    return requireSpaceGrant(this.#allow, "tuple", kind);
  }

  #encode(tuple: Value, attributes: ValueMap, what: string): Uint8Array {
    const content = encodeValue([tuple, attributes]);
    requireWithin(content.length, this.#limits.tupleBytes, what, "tupleBytes");
    // Each level takes a byte, so most are too short to need looking at.
    if (content.length > MAX_TUPLE_DEPTH && isDeeperThan([tuple, attributes], MAX_TUPLE_DEPTH + 1)) {
      throw new CursorsError("LIMIT_EXCEEDED", `${what} is nested more than ${MAX_TUPLE_DEPTH} deep`);
    }
    return content;
  }

  #compile(mode: Mode, pattern: Pattern, scope: string, grant: string): Interest {
    const printed = printPattern(pattern);
    requireWithin(printed.length, this.#limits.patternBytes, "the pattern", "patternBytes");
    const { shape, constants } = splitPattern(pattern);
    return { mode, scope, grant, pattern: printed, shape: JSON.stringify(shape), constants, terms: termsOf(pattern) };
  }
}

function requireWithin(bytes: number, limitBytes: number, what: string, limit: keyof SpaceLimits): void {
  if (bytes <= limitBytes) return;
  throw new CursorsError("LIMIT_EXCEEDED", `${what} is ${bytes} bytes, over the limit of ${limitBytes} (${limit})`);
}

export function isDeeperThan(value: Value, depth: number): boolean {
  if (!Array.isArray(value) && !isValueMap(value)) return false;
  return depth === 0 || Object.values(value).some((part) => isDeeperThan(part, depth - 1));
}
