import { DEFAULT_MAX_DEPTH, serialize } from "capnweb";
import { formatPath, getField, isValueMap, type Value } from "../../values/value.ts";
import { refuse } from "../http-request.ts";
import { refuseDroppedKey, type Step } from "./paths.ts";

/** Something to put among a call's arguments, over whatever is there. */
export interface Insertion {
  readonly label: string;
  readonly steps: readonly Step[];
  readonly expression: unknown;
}

/** The arguments in Cap'n Web's protocol, where a list is wrapped in another and any other array is an instruction. */
export function encodeArguments(args: Value, insertions: readonly Insertion[], place: string): unknown[] {
  const isEmpty = isValueMap(args) && Object.keys(args).length === 0;
  if (!Array.isArray(args) && !isEmpty) refuse(`${place}.args must be a list of arguments`);
  const [list] = encode(isEmpty ? [] : args, insertions, `${place}.args`, []) as [unknown[]];
  return list;
}

/** `insertions` are those at or within `steps`. */
function encode(value: Value | undefined, insertions: readonly Insertion[], root: string, steps: Step[]): unknown {
  const describe = (): string => formatPath(root, steps.map(countFromOne));
  if (steps.length >= DEFAULT_MAX_DEPTH) refuse(`${describe()} is nested deeper than Cap'n Web allows`);
  const here = insertions.find((insertion) => insertion.steps.length === steps.length);
  if (here !== undefined) {
    const within = insertions.find((insertion) => insertion !== here);
    return within === undefined ? here.expression : refuse(`${within.label} lies within ${here.label}`);
  }

  const inner = new Map<Step, Insertion[]>();
  for (const insertion of insertions) {
    const step = insertion.steps[steps.length];
    const isPlace = typeof step === "number";
    if (!(isPlace ? Array.isArray(value) : isValueMap(value))) {
      refuse(`${insertion.label} needs ${describe()} to be a ${isPlace ? "list" : "table of fields"}`);
    }
    if (!inner.has(step)) inner.set(step, []);
    inner.get(step)?.push(insertion);
  }
  const encodePart = (part: Value | undefined, step: Step): unknown =>
    encode(part, inner.get(step) ?? [], root, [...steps, step]);

  if (Array.isArray(value)) {
    const length = [...inner.keys()].map(Number).reduce((most, place) => Math.max(most, place + 1), value.length);
    const items: unknown[] = [];
    while (items.length < length) items.push(encodePart(value[items.length], items.length));
    return [items];
  }
  if (isValueMap(value)) {
    const keys = [...new Set([...Object.keys(value), ...inner.keys()].map(String))];
    for (const key of keys) refuseDroppedKey(key, describe);
    return Object.fromEntries(keys.map((key) => [key, encodePart(getField(value, key), key)]));
  }
  if (value === undefined) refuse(`${describe()} is missing, though \`refs\` fills a later place`);
  return JSON.parse(serialize(value));
}

function countFromOne(step: Step): Step {
  return typeof step === "number" ? step + 1 : step;
}
