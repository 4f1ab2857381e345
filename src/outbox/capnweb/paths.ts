import type { Value } from "../../values/value.ts";
import { refuse } from "../http-request.ts";

/** A field's name, or a place in a list counted from 0. */
export type Step = string | number;

const PATH = /^[^.[\]]+(?:\.[^.[\]]+|\[[1-9]\d{0,8}\])*$/;
const STEP = /\[(\d+)\]|[^.[\]]+/g;

/** Reads a path as Lua would write it, such as `cart.items[1].sku`. */
export function readPath(text: Value | undefined, what: string, example: string): Step[] {
  if (typeof text !== "string" || !PATH.test(text)) refuse(`${what} must be a name or a path, such as "${example}"`);
  const steps = [...text.matchAll(STEP)].map(([field, place]) => (place === undefined ? field : Number(place) - 1));
  for (const step of steps) refuseDroppedKey(step, () => what);
  return steps;
}

/** A server deletes these from what it receives, and reads them as `undefined`, without a word. */
export function refuseDroppedKey(key: Step, describe: () => string): void {
  if (key in Object.prototype || key === "toJSON") refuse(`${describe()} has the key "${key}", which Cap'n Web drops`);
}
