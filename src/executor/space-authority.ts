// An `allow` that has no `tuple:`, `scope:`, `mailbox:` or `program:` entry leaves those open. One that has any closes
// all that its entries do not name, except that the local scope stays open unless a scope is named, and that one which
// names only scopes leaves the tuples and mailboxes in them open.

import { CursorsError } from "../values/errors.ts";

export const LOCAL_SCOPE = "local";

/** Nothing has the empty name, so these entries name a family and open none of it. */
export const NO_SCOPE = "scope:";
export const NO_TUPLE = "tuple:";

export function isSpaceEntry(entry: string): boolean {
  return /^(?:tuple|scope|mailbox|program):/.test(entry);
}

export function namesInSpace(entry: string, wanted: string): boolean {
  return entry.endsWith("*") ? wanted.startsWith(entry.slice(0, -1)) : entry === wanted;
}

/** The entries that confine a program in the dataspace, with the defaults spelled out. Nothing if it is open. */
export function spaceEntriesOf(allow: readonly string[] | undefined): string[] | undefined {
  const entries = allow?.filter(isSpaceEntry);
  if (entries === undefined || entries.length === 0) return undefined;
  if (entries.every((entry) => entry.startsWith(NO_SCOPE))) return [...entries, "tuple:*", "mailbox:*"];
  return entries.some((entry) => entry.startsWith(NO_SCOPE)) ? entries : [...entries, `scope:${LOCAL_SCOPE}`];
}

export function mayUseScope(allow: readonly string[] | undefined, scope: string): boolean {
  return spaceEntriesOf(allow)?.some((entry) => namesInSpace(entry, `scope:${scope}`)) ?? true;
}

/** Gives the entry under which `name` may be used, or throws `NOT_ALLOWED`. With no `name`, all must be allowed. */
export function requireSpaceGrant(
  allow: readonly string[] | undefined,
  family: "tuple" | "scope" | "mailbox" | "program",
  name: string | undefined,
): string {
  const entries = spaceEntriesOf(allow);
  const whole = `${family}:*`;
  if (entries === undefined) return whole;
  const wanted = name === undefined ? whole : `${family}:${name}`;
  const grant = entries.find((entry) => namesInSpace(entry, wanted));
  if (grant !== undefined) return grant;
  const hint = name === undefined ? "; begin each tuple and pattern with a kind that it is allowed" : "";
  throw new CursorsError("NOT_ALLOWED", `this program is not allowed the capability ${wanted.slice(0, 300)}${hint}`);
}
