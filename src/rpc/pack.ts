// Values cross a port packed: as JSON in which every list begins with a tag, with the bytes beside it. So they arrive
// exactly, whatever the port can carry. What the machine would refuse is packed too, as something that it refuses in
// the same words, so that every check is made in one place.

import { CompileError, type Diagnostic } from "../lua/syntax/diagnostic.ts";
import { ContinuationError } from "../machine/continuation-error.ts";
import { CursorsError } from "../values/errors.ts";
import { any, capture, PatternVariable } from "../values/pattern.ts";
import { MAX_VALUE_DEPTH, MAX_VALUE_PARTS, setField } from "../values/value.ts";
import type { Reference } from "./protocol.ts";

export type Packed = [json: string, ...blobs: Uint8Array[]];

type Fields = Record<string, unknown>;

/** Leaves room for the lists of the protocol around a value that is nested as deep as it may be. */
const MAX_DEPTH = MAX_VALUE_DEPTH + 16;
const LIST = 0;

/** Copies `input` as it is now. `refer` is asked about each function, and each object that is not a list. */
export function pack(input: unknown, refer?: (object: object) => Reference | undefined): Packed {
  const blobs: Uint8Array[] = [];
  const ancestors: object[] = [];
  let parts = 0;

  function describe(part: unknown): unknown {
    // Only a caller's values need bounding, and those may share parts without end.
    if (refer !== undefined && ++parts > 2 * MAX_VALUE_PARTS) throw tooLarge(`has more than ${MAX_VALUE_PARTS} parts`);
    switch (typeof part) {
      case "number":
        return Number.isFinite(part) && !Object.is(part, -0) ? part : ["number", part === 0 ? "-0" : String(part)];
      case "bigint":
        return ["bigint", String(part)];
      case "undefined":
      case "symbol":
        return [typeof part];
      case "object":
      case "function":
        return part === null ? null : describeObject(part);
      default:
        return part;
    }
  }

  function describeObject(part: object): unknown {
    const reference = Array.isArray(part) ? undefined : refer?.(part);
    if (reference !== undefined) return ["reference", describe(reference)];
    if (typeof part === "function") return ["function"];
    if (part instanceof Uint8Array) return ["bytes", blobs.push(new Uint8Array(part))];
    if (part instanceof ArrayBuffer) return ["bytes", blobs.push(new Uint8Array(part.slice(0)))];
    if (part instanceof Date) return ["date", describe(part.getTime())];
    if (part instanceof PatternVariable) return ["variable", part.name ?? null];
    if (ancestors.includes(part)) return ["cycle"];
    if (ancestors.push(part) > MAX_DEPTH) throw tooLarge(`is nested more than ${MAX_VALUE_DEPTH} deep`);
    const described = Array.isArray(part) ? describeList(part) : describeRecord(part as Fields);
    ancestors.pop();
    return described;
  }

  function describeList(list: readonly unknown[]): unknown[] {
    const described: unknown[] = [LIST];
    for (let index = 0; index < list.length; index++) described.push(describe(list[index]));
    return described;
  }

  function describeRecord(part: Fields): unknown {
    if (typeof part.toJSON === "function") return describe(part.toJSON());
    if (part instanceof Error) {
      return ["error", describeFields({ ...part, name: part.name, message: part.message, stack: part.stack })];
    }
    const kind = Object.prototype.toString.call(part).slice("[object ".length, -1);
    return kind === "Object" ? describeFields(part) : ["opaque", kind];
  }

  function describeFields(part: Fields): Fields {
    const fields: Fields = {};
    for (const key of Object.keys(part)) setField(fields, key, describe(part[key]));
    return fields;
  }

  const json = JSON.stringify(describe(input));
  return [json, ...blobs];
}

export function unpack<Result>(packed: Packed, resolve?: (reference: Reference) => unknown): Result {
  /** `container` is the list or map that holds the part. */
  function build(part: unknown, container?: object): unknown {
    if (typeof part !== "object" || part === null) return part;
    if (!Array.isArray(part)) {
      const fields = part as Fields;
      for (const key of Object.keys(fields)) setField(fields, key, build(fields[key], fields));
      return fields;
    }
    const [tag, content] = part;
    switch (tag) {
      case LIST: {
        const list: unknown[] = [];
        for (let index = 1; index < part.length; index++) list.push(build(part[index], list));
        return list;
      }
      case "undefined":
        return undefined;
      case "number":
        return Number(content);
      case "bigint":
        return BigInt(content);
      case "bytes":
        return packed[content];
      case "date":
        return new Date(build(content) as number);
      case "variable":
        return content === null ? any : capture(content);
      case "error":
        return buildError(build(content) as Fields);
      case "reference":
        return resolve?.(build(content) as Reference);
      case "cycle":
        return container;
      case "symbol":
        return Symbol();
      case "function":
        return () => {};
      default:
        return Object.create({ [Symbol.toStringTag]: content });
    }
  }

  return build(JSON.parse(packed[0])) as Result;
}

function buildError({ message, stack, ...fields }: Fields): Error {
  const text = String(message);
  let error = new Error(text);
  if (fields.name === "CompileError") error = new CompileError(fields.diagnostics as Diagnostic[]);
  else if (fields.name === "ContinuationError") error = new ContinuationError("CANCELLED", text, "");
  else if (fields.name === "CursorsError") error = new CursorsError("", text);
  error.stack = stack as string | undefined;
  return Object.assign(error, fields);
}

function tooLarge(problem: string): CursorsError {
  return new CursorsError("INVALID_VALUE", `a value ${problem}`);
}
