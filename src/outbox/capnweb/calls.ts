// `args` is only ever data, and `refs` alone says where results go. So no value from outside, whatever its shape, can
// pass for a reference.

import { isValueMap, type Value, type ValueMap } from "../../values/value.ts";
import { refuse, refuseUnknownFields } from "../http-request.ts";
import { encodeArguments, type Insertion } from "./arguments.ts";
import { readPath, type Step } from "./paths.ts";

/** In Cap'n Web's protocol: a part of the result with this id, which is called if there are arguments. */
type Pipeline = ["pipeline", id: number, path: Step[], args?: unknown[]];

export interface Call {
  /** Counts from 1. */
  readonly id: number;
  readonly name: string | undefined;
  /** How a message names it. */
  readonly label: string;
  readonly pipeline: Pipeline;
}

/** The ids of the calls before the one that is being read. */
type IdsByName = ReadonlyMap<Step, number>;

const FIELDS = ["name", "on", "method", "get", "args", "refs"];
const MAIN_STUB: Pipeline = ["pipeline", 0, []];
const EFFECT_ID = "$id";

export function readCalls(given: Value | undefined, effectId: string): Call[] {
  if (!Array.isArray(given) || given.length === 0) refuse("`calls` must be a list of one call or more");
  const ids = new Map<Step, number>();
  return given.map((call, index): Call => {
    const id = index + 1;
    const place = `calls[${id}]`;
    if (!isValueMap(call)) refuse(`${place} must be a table with a \`method\``);
    refuseUnknownFields(call, FIELDS, place);
    const pipeline = readPipeline(call, place, ids, effectId);
    const name = call.name == null ? undefined : readName(call.name, place, ids);
    if (name !== undefined) ids.set(name, id);
    return { id, name, label: `${place} (${call.method ?? call.get})`, pipeline };
  });
}

function readName(name: Value, place: string, ids: IdsByName): string {
  if (typeof name !== "string" || !/^[A-Za-z_]\w*$/.test(name)) refuse(`${place}.name must be a name, as in Lua`);
  if (ids.has(name)) refuse(`${place}.name is "${name}", which calls[${ids.get(name)}] has already`);
  return name;
}

function readPipeline(call: Partial<ValueMap>, place: string, ids: IdsByName, effectId: string): Pipeline {
  const { on, method, get, args, refs } = call;
  const [, id, path] = on == null ? MAIN_STUB : readReference(on, `${place}.on`, ids);
  if (get != null) {
    if ((method ?? args ?? refs) != null)
      refuse(`${place} has \`get\`, so it takes no \`method\`, \`args\` or \`refs\``);
    return ["pipeline", id, [...path, ...readPath(get, `${place}.get`, "email")]];
  }
  const methodPath = [...path, ...readPath(method, `${place}.method`, "getUser")];
  const insertions = readInsertions(refs ?? {}, place, ids, effectId);
  return ["pipeline", id, methodPath, encodeArguments(args ?? [], insertions, place)];
}

function readInsertions(refs: Value, place: string, ids: IdsByName, effectId: string): Insertion[] {
  if (!isValueMap(refs)) refuse(`${place}.refs must be a table such as { ["args[1]"] = "user.id" }`);
  return Object.entries(refs).map(([target, source]): Insertion => {
    const label = `${place}.refs[${JSON.stringify(target)}]`;
    const [root, ...steps] = readPath(target, `the key of ${label}`, "args[1].owner");
    if (root !== "args" || steps.length === 0) refuse(`the key of ${label} must be a place in args, such as "args[1]"`);
    return { label, steps, expression: source === EFFECT_ID ? effectId : readReference(source, label, ids) };
  });
}

function readReference(text: Value, what: string, ids: IdsByName): Pipeline {
  const [name, ...path] = readPath(text, what, "user.id");
  return ["pipeline", ids.get(name) ?? refuse(`${what} refers to "${name}", but no earlier call has that name`), path];
}
