import { CursorsError } from "../values/errors.ts";
import { isValueMap, type Value } from "../values/value.ts";
import { isSpaceEntry, NO_SCOPE, NO_TUPLE, namesInSpace, spaceEntriesOf } from "./space-authority.ts";

/** The effects that the machine performs itself. Each is granted whole, or for one part, as `NAME:PART`. */
export const BUILT_IN_EFFECTS: ReadonlyMap<string, "ORIGIN" | "TABLE"> = new Map([
  ["http", "ORIGIN"],
  ["capnweb", "ORIGIN"],
  ["sql", "TABLE"],
]);

const EFFECT_NAME = /^[^\s\p{Cc}*:]{1,200}$/u;
const CAPABILITY = /^(?:\*|[^\s\p{Cc}*:]{1,200}(?:\.\*|:[^\s\p{Cc}*]{1,300})?)$/u;
const SPACE_FAMILY = /^(?:tuple|scope|mailbox|program):(?:[^\s\p{Cc}*]{0,300}\*)?$/u;
/** Read as an effect, one of these would leave open what it was meant to close. */
const NEAR_MISS = /^(?:(?:tuple|scope|mailbox|program)$|(?:tuples|scopes|mailboxes|programs)(?::|$))/i;

export const EFFECT_NAME_RULE = "1 to 200 characters with no space, '*' or ':'";

export function isEffectName(name: unknown): name is string {
  return typeof name === "string" && EFFECT_NAME.test(name);
}

export function originCapability(effect: string, url: URL): string {
  return `${effect}:${url.origin}`;
}

export function capabilityOf(name: string, payload: Value): string {
  const part = BUILT_IN_EFFECTS.get(name);
  if (part === undefined) return name;
  const url = part === "ORIGIN" && isValueMap(payload) ? webUrl(payload.url) : undefined;
  // Otherwise any grant of the effect will do: its handler checks each table, or refuses a URL with no origin.
  return url === undefined ? `${name}:` : originCapability(name, url);
}

/** Checks a capability as a person wrote it, and gives an origin its one spelling. */
export function parseCapability(input: unknown): string {
  if (typeof input !== "string" || !(CAPABILITY.test(input) || SPACE_FAMILY.test(input))) {
    const examples = '"payments.charge", "payments.*", "http:https://example.com" or "tuple:acme.*"';
    throw new CursorsError("INVALID_ARGUMENT", `${JSON.stringify(input)} is not a capability such as ${examples}`);
  }
  // SQLite's names ignore ASCII case.
  if (input.startsWith("sql:")) return input.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  const [effect] = input.split(":");
  if (effect === input || BUILT_IN_EFFECTS.get(effect) !== "ORIGIN") return input;
  const url = webUrl(input.slice(effect.length + 1));
  if (url === undefined || url.href !== `${url.origin}/`) {
    const example = `"${effect}:https://example.com"`;
    throw new CursorsError("INVALID_ARGUMENT", `"${input}" must name an origin and no path, as in ${example}`);
  }
  return originCapability(effect, url);
}

export function requireNoNearMiss(allow: readonly string[]): void {
  const entry = allow.find((each) => NEAR_MISS.test(each));
  if (entry === undefined) return;
  const forms = "tuple:KIND, mailbox:ADDRESS, scope:NAME or program:NAME";
  throw new CursorsError("INVALID_ARGUMENT", `${JSON.stringify(entry)} in allow would confine nothing; write ${forms}`);
}

/** `payments.*` covers `payments.charge`, and `http` covers `http:ORIGIN`. */
export function covers(grant: string, capability: string): boolean {
  if (grant === capability) return true;
  if (grant.endsWith("*")) return capability.startsWith(grant.slice(0, -1));
  if (capability.endsWith(":") && grant.startsWith(capability)) return true;
  return capability.indexOf(":") === grant.length && capability.startsWith(grant);
}

export function overlaps(left: string, right: string): boolean {
  return covers(left, right) || covers(right, left);
}

export function isAllowed(allow: readonly string[] | undefined, capability: string): boolean {
  return allow === undefined || allow.some((entry) => covers(entry, capability));
}

/** A need such as `payments.*` may be wider than the entry that allows some of it. */
export function isPartlyAllowed(allow: readonly string[] | undefined, need: string): boolean {
  return allow === undefined || allow.some((entry) => overlaps(entry, need));
}

/** The list that permits only what both do. No list permits everything. */
export function narrowAllow(
  outer: readonly string[] | undefined,
  inner: readonly string[] | undefined,
): readonly string[] | undefined {
  if (outer === undefined || inner === undefined) return outer ?? inner;
  const isEffect = (entry: string): boolean => !isSpaceEntry(entry);
  const effects = intersect(outer.filter(isEffect), inner.filter(isEffect));
  const [outerSpace, innerSpace] = [spaceEntriesOf(outer), spaceEntriesOf(inner)];
  if (outerSpace === undefined || innerSpace === undefined) return [...effects, ...(outerSpace ?? innerSpace ?? [])];
  const space = intersect(outerSpace, innerSpace);
  // A list that names no scope, or only scopes, would be read as more open than either.
  return [...new Set([...effects, ...space, NO_SCOPE, NO_TUPLE])];
}

function intersect(left: readonly string[], right: readonly string[]): string[] {
  const within =
    (wider: readonly string[]) =>
    (entry: string): boolean =>
      wider.some((each) => (isSpaceEntry(entry) ? namesInSpace(each, entry) : covers(each, entry)));
  return [...new Set([...right.filter(within(left)), ...left.filter(within(right))])];
}

function webUrl(text: unknown): URL | undefined {
  if (typeof text !== "string" || !URL.canParse(text)) return undefined;
  const url = new URL(text);
  return url.protocol === "http:" || url.protocol === "https:" ? url : undefined;
}
