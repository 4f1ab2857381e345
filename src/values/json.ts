import { bytesToHex } from "@noble/hashes/utils.js";
import { parse } from "lossless-json";
import { CursorsError, messageOf } from "./errors.ts";
import { canonical, formatPath, MAX_VALUE_DEPTH, type Value } from "./value.ts";

/** Reads JSON, keeping 64-bit integers exact. Throws `INVALID_JSON` with the line and column. */
export function parseJson(source: string, what = "the text"): Value {
  const text = source.replace(/^\ufeff/, "");
  let parsed: unknown;
  try {
    parsed = parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }): unknown => newValue });
  } catch (cause) {
    const problem =
      cause instanceof RangeError
        ? `it is nested more than ${MAX_VALUE_DEPTH} deep`
        : messageOf(cause).replace(/at position (\d+)$/, (_, offset: string) => describePlace(text, Number(offset)));
    throw new CursorsError("INVALID_JSON", `${what} is not valid JSON: ${problem}`, { cause });
  }
  return canonical(parsed, what);
}

/** As in Lua, an integer too large for 64 bits becomes a float. */
function parseNumber(digits: string): number | bigint {
  const number = Number(digits);
  if (Number.isSafeInteger(number) || !/^-?\d{1,19}$/.test(digits)) return number;
  const integer = BigInt(digits);
  return BigInt.asIntN(64, integer) === integer ? integer : number;
}

function describePlace(text: string, offset: number): string {
  const lines = text.slice(0, offset).split("\n");
  return `at line ${lines.length}, column ${lines[lines.length - 1].length + 1}`;
}

/**
 * Prints any value as one line of JSON, with 64-bit integers exact. What JSON has no form for is tagged:
 * `{"$bytes":"ff00"}` and `{"$float":"Infinity"}`.
 */
export function printJson(value: Value): string {
  return print(value, [], (part) => {
    if (typeof part === "number") return `{"$float":"${part}"}`;
    return `{"$bytes":"${bytesToHex(part)}"}`;
  });
}

/** Like `printJson`, for readers that know nothing of our tags: throws `INVALID_VALUE` instead of using one. */
export function printPlainJson(value: Value, what: string): string {
  const keys: (string | number)[] = [];
  return print(value, keys, (part) => {
    const found = typeof part === "number" ? part : "a string that is not UTF-8";
    throw new CursorsError("INVALID_VALUE", `${formatPath(what, keys)} is ${found}, which JSON cannot hold`);
  });
}

function print(value: Value, keys: (string | number)[], printForeign: (part: number | Uint8Array) => string): string {
  if (typeof value === "bigint") return String(value);
  // JavaScript's shortest form of 2^60 ends in zeros, and would be read back as another integer.
  if (typeof value === "number" && Math.abs(value) > 2 ** 53 && Math.abs(value) < 2 ** 63) return String(BigInt(value));
  if (value instanceof Uint8Array || (typeof value === "number" && !Number.isFinite(value))) return printForeign(value);
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const isList = Array.isArray(value);
  const parts: string[] = [];
  for (const [key, part] of isList ? value.entries() : Object.entries(value)) {
    if (part === undefined) continue;
    keys.push(key);
    parts.push((isList ? "" : `${JSON.stringify(key)}:`) + print(part, keys, printForeign));
    keys.pop();
  }
  return isList ? `[${parts.join(",")}]` : `{${parts.join(",")}}`;
}
