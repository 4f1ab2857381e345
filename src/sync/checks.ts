// The parts of which the schemas of records and frames are made, and the one way in which bytes from outside are read.

import { decode } from "cborg";
import * as v from "valibot";
import { MAX_DURATION_MS } from "../values/duration.ts";
import { CursorsError, messageOf } from "../values/errors.ts";
import { isBodyId, isName } from "../values/name.ts";

export const bytes = v.custom<Uint8Array>((input) => input instanceof Uint8Array, "bytes are expected");
export const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
/** Any present time can be added to it. */
export const duration = v.pipe(count, v.maxValue(MAX_DURATION_MS));
export const moment = v.pipe(v.number(), v.safeInteger());
export const label = v.custom<string>(isName, "a name is expected");
export const sentence = v.pipe(v.string(), v.maxLength(2000));
export const bodyId = v.pipe(v.string(), v.check(isBodyId, "the id of a body is expected"));
export const name = v.pipe(v.string(), v.regex(/^[0-9a-f]{24}\.-?[0-9a-z]{1,11}\.[0-9a-z]{1,11}$/));
export const fence = v.strictTuple([name, count]);

export function bytesOfLength(length: number): v.GenericSchema<Uint8Array> {
  return v.pipe(
    bytes,
    v.check((input) => input.length === length, `${length} bytes are expected`),
  );
}

export function listOf<Item extends v.GenericSchema>(
  item: Item,
  most: number,
): v.GenericSchema<unknown, v.InferOutput<Item>[]> {
  const isShort = (input: unknown): boolean => Array.isArray(input) && input.length <= most;
  return v.pipe(v.custom<unknown[]>(isShort, `a list of ${most} at most is expected`), v.array(item));
}

/** Chooses the schema by one field at once, where a union would try each in turn. */
export function byTag<Output>(tag: string, schemas: Record<string, v.ObjectEntries>): v.GenericSchema<unknown, Output> {
  const byName = new Map<unknown, v.GenericSchema>(
    Object.entries(schemas).map(([type, entries]) => [type, v.object({ [tag]: v.string(), ...entries })]),
  );
  const unknownType = v.never(`a known ${tag} is expected`);
  const schema = v.lazy((input) => byName.get((input as Record<string, unknown> | null)?.[tag]) ?? unknownType);
  return schema as v.GenericSchema<unknown, Output>;
}

export function malformed(what: string, problem: string): CursorsError {
  return new CursorsError("MALFORMED", `${what} is malformed: ${problem.slice(0, 300)}`);
}

/** Throws `MALFORMED` unless the bytes are CBOR that the schema accepts. */
export function readAs<Output>(schema: v.GenericSchema<unknown, Output>, encoded: Uint8Array, what: string): Output {
  let result: v.SafeParseResult<typeof schema>;
  try {
    result = v.safeParse(schema, decode(encoded, { allowUndefined: false }), { abortEarly: true });
  } catch (thrown) {
    throw malformed(what, messageOf(thrown));
  }
  if (result.success) return result.output;
  const [issue] = result.issues;
  // What was found there is left out, since it may be a token.
  const expected = issue.message.replace(/ but received .*/s, "");
  throw malformed(what, `at ${v.getDotPath(issue) ?? "its start"}, ${expected}`);
}
