/** The ways between types. `kinds` are those that the value has been seen to have, or 0 if that is not known. */
import { Kind } from "../interpreter/profile.ts";
import type { Context } from "./context.ts";
import { FLOAT, INT32, isWithin, NUMBER, SAFE, type Type, typed, UINT32, type Value, WIDE } from "./types.ts";

export const HALF = 2 ** 32;

/** Code for the ordinary form. */
export function box(context: Context, value: Value, kinds = 0): string {
  const { tag, code, extra, ordinary } = value;
  if (ordinary !== undefined) return ordinary;
  if (tag === "wide") return context.keep(`joinHalves(${extra},${code})`);
  if (tag !== "float" && tag !== "number") return code;
  const isWhole = `${tag === "number" ? `${extra}&&` : ""}isSafeInteger(${code})`;
  if (!context.isSpeculating || kinds === 0 || (kinds & Kind.BOXED_FLOAT) !== 0) {
    return context.keep(`${isWhole}?new LuaFloat(${code}):${code}`);
  }
  context.exitIf(isWhole);
  return code;
}

/** The value as a `type`, behind whatever guards that takes. */
export function convert(context: Context, value: Value, type: Type, kinds = 0): Value {
  if (type.tag === "any") return typed(type, box(context, value, kinds));
  if (value.tag === "int" && type.tag === "int") return narrow(context, value, type);
  if (value.tag === type.tag) return value;
  if (value.tag === "int" && type.tag === "wide") return halvesOf(context, value);
  if (value.tag === "wide" && (type.tag === "int" || type.tag === "number")) {
    return convert(context, fromHalves(context, value, type), type);
  }
  if (type.tag === "number" && (value.tag === "int" || value.tag === "float")) {
    return { ...typed(NUMBER, value.code, `${value.tag === "float"}`), ordinary: value.ordinary };
  }
  if (value.tag === "number" && (type.tag === "float" || type.tag === "int")) {
    context.guard(type.tag === "float" ? `${value.extra}` : `!${value.extra}`);
    return type.tag === "float" ? typed(FLOAT, value.code) : narrow(context, typed(SAFE, value.code), type);
  }
  const ordinary = box(context, value);
  return { ...unbox(context, ordinary, type, kinds), ordinary };
}

/** Also takes a whole double that may be out of the safe range, or NaN. */
export function narrow(context: Context, value: Value, range: Type): Value {
  if (isWithin(value, range)) return value;
  const { code } = value;
  const [min, max] = [Math.max(value.min, range.min), Math.min(value.max, range.max)];
  const narrowed = context.fresh({ tag: "int", min, max: Math.max(min, max) });
  const cast = castTo(range);
  if (cast !== undefined) {
    context.guard(`(${narrowed.code}=${code}${cast})===${code}`);
    return narrowed;
  }
  const tests = [value.min < min ? [`${code}>=${min}`] : [], value.max > max ? [`${code}<=${max}`] : []];
  context.guard(tests.flat().join("&&"));
  return typed(narrowed, code);
}

export function assign(context: Context, target: Value, value: Value, kinds = 0): void {
  const { code, extra } = convert(context, value, target, kinds);
  if (target.tag === "int" && target.min === target.max) return;
  if (target.extra === undefined) {
    context.emit(`${target.code}=${code};`);
    return;
  }
  const second = extra === target.code ? context.keep(extra) : extra;
  context.emit(`${target.code}=${code};${target.extra}=${second};`);
}

export function halvesOf(context: Context, value: Value): Value {
  if (value.tag === "wide") return value;
  const { code, min, max } = value;
  if (min === max) return typed(WIDE, `(${min | 0})`, min >= 0 && min < HALF ? "0" : `(${Math.floor(min / HALF)})`);
  const low = isWithin(value, INT32) ? code : context.keep(`${code}|0`);
  if (isWithin(value, UINT32)) return typed(WIDE, low, "0");
  return typed(WIDE, low, context.keep(isWithin(value, INT32) ? `${code}>>31` : `floor(${code}/${HALF})|0`));
}

/** The nearest double, which is exact for a safe integer. */
export function doubleOfHalves({ code, extra }: Value): string {
  return `${extra}*${HALF}+(${code}>>>0)`;
}

/** The operator that leaves just the integers of a range as they are, if there is one. */
function castTo({ min, max }: Type): string | undefined {
  if (min === INT32.min && max === INT32.max) return "|0";
  return min === 0 && max === UINT32.max ? ">>>0" : undefined;
}

function fromHalves(context: Context, value: Value, range: Type): Value {
  if (isWithin(range, INT32)) {
    context.guard(`${value.extra}===${value.code}>>31`);
    return typed(INT32, value.code);
  }
  if (isWithin(range, UINT32)) {
    context.guard(`${value.extra}===0`);
    return context.compute(UINT32, `${value.code}>>>0`);
  }
  return narrow(context, context.compute({ tag: "int", min: -(2 ** 63), max: 2 ** 63 }, doubleOfHalves(value)), SAFE);
}

function unbox(context: Context, ordinary: string, type: Type, kinds: number): Value {
  const isBare = `typeof ${ordinary}==="number"`;
  switch (type.tag) {
    case "int": {
      const value = context.fresh(type);
      const cast = castTo(type);
      // The `+` tells V8 that the result is a number.
      const test = cast
        ? `(${value.code}=${ordinary}${cast})===${ordinary}`
        : `isSafeInteger(${value.code}=+${ordinary})`;
      context.guard(`${isBare}&&${test}`);
      return cast ? value : narrow(context, typed(SAFE, value.code), type);
    }
    case "wide": {
      context.guard(`splitHalves(${ordinary})`);
      return typed(WIDE, context.keep("halves[LOW]"), context.keep("halves[HIGH]"));
    }
    case "float":
    case "number": {
      const value = context.fresh(type);
      const { code, extra } = value;
      const isFloat = `!isSafeInteger(${code}=+${ordinary})`;
      const bare = `${isBare}&&${extra === undefined ? isFloat : `(${extra}=${isFloat},true)`}`;
      const boxed = `${ordinary} instanceof LuaFloat&&(${code}=+(${ordinary}).value,${extra === undefined ? "" : `${extra}=`}true)`;
      const hasBoxed = kinds === 0 || (kinds & Kind.BOXED_FLOAT) !== 0;
      context.guard(kinds === Kind.BOXED_FLOAT ? boxed : hasBoxed ? `${bare}||${boxed}` : bare);
      return value;
    }
    case "table":
      // Only tables have a shape, and V8 makes reading it one check of the class, which later reads need not repeat.
      context.guard(`${ordinary}!==undefined&&(${ordinary}).shape!==undefined`);
      return typed(type, ordinary);
    default:
      context.guard(type.tag === "nil" ? `${ordinary}===undefined` : `typeof ${ordinary}==="${type.tag}"`);
      return typed(type, ordinary);
  }
}
