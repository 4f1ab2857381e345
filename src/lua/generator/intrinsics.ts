/**
 * Library functions written out in place, for arguments of known types. They are found by the callee's identity, under
 * whatever name the program knows it. Each gives its results, or emits nothing and gives nothing if it does not apply.
 */
import { Kind } from "../interpreter/profile.ts";
import { IPAIRS_NEXT, NEXT } from "../runtime/loops.ts";
import type { LuaFunction } from "../runtime/value.ts";
import { exact } from "./arithmetic.ts";
import type { Context } from "./context.ts";
import { box, convert } from "./convert.ts";
import { lengthOfString } from "./operators.ts";
import {
  ANY,
  FLOAT,
  int,
  intLiteral,
  isDouble,
  LENGTH,
  NIL,
  NUMBER,
  STRING,
  TABLE,
  typed,
  typeOfKinds,
  type Value,
} from "./types.ts";

/** `kinds` are those of the results so far. */
type Intrinsic = (context: Context, args: readonly Value[], kinds: number) => Value | Value[] | undefined;

const UNBOUNDED = int(Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY);

function rounding(round: (value: number) => number): Intrinsic {
  return (context, [value], kinds) => {
    if (value?.tag === "int") return value;
    if (!areDoubles([value]) || typeOfKinds(kinds).tag !== "int") return undefined;
    return exact(context, context.compute(UNBOUNDED, `${context.constant(round)}(${value.code})+0`), kinds);
  };
}

function ofFloat(operate: (value: number) => number): Intrinsic {
  return (context, [value]) =>
    areDoubles([value]) ? context.compute(FLOAT, `${context.constant(operate)}(${value.code})`) : undefined;
}

/** As in Lua, a later argument wins only if it is strictly beyond. */
function extreme(symbol: "<" | ">"): Intrinsic {
  return (context, args) => {
    if (args.length === 0 || !areDoubles(args)) return undefined;
    return args.reduce((best, value) => {
      const wins = context.keep(`${value.code}${symbol}${best.code}`);
      const code = context.keep(`${wins}?${value.code}:${best.code}`);
      if (value.tag === best.tag && value.tag !== "number") {
        return typed({ tag: value.tag, min: Math.min(value.min, best.min), max: Math.max(value.max, best.max) }, code);
      }
      const [first, second] = [value, best].map((each) => convert(context, each, NUMBER).extra);
      return typed(NUMBER, code, context.keep(`${wins}?${first}:${second}`));
    });
  };
}

function areDoubles(args: readonly (Value | undefined)[]): boolean {
  return args.every((value) => value !== undefined && isDouble(value));
}

function hasTags(args: readonly Value[], ...tags: Value["tag"][]): boolean {
  return args.length === tags.length && args.every(({ tag }, position) => tag === tags[position]);
}

const byte: Intrinsic = (context, args, kinds) => {
  if (
    kinds !== Kind.SMALL ||
    !(hasTags(args, "string") || hasTags(args, "string", "int") || hasTags(args, "string", "int", "int"))
  )
    return undefined;
  const [text, position = "1", last] = args.map(({ code }) => code);
  context.guard(
    `${position}>0&&${position}<=${lengthOfString(text)}${last === undefined ? "" : `&&${last}===${position}`}`,
  );
  return context.compute(int(0, 0xff), `charCodeAt.call(${text},${position}-1)`);
};

const sub: Intrinsic = (context, args) => {
  if (!hasTags(args, "string", "int", "int")) return undefined;
  const [text, first, last] = args.map(({ code }) => code);
  const isOneByte = `${first}===${last}&&${first}>0&&${first}<=${lengthOfString(text)}`;
  return context.compute(
    STRING,
    `${isOneByte}?fromCharCode(charCodeAt.call(${text},${first}-1)):slice(${text},${first},${last})`,
  );
};

function iterating(iterator: LuaFunction, first: Value): Intrinsic {
  return (context, args) => {
    if (!hasTags(args, "table")) return undefined;
    if (iterator === NEXT) context.guard(`lacks(${args[0].code},"__pairs")`);
    return [typed(ANY, context.constant(iterator)), args[0], first];
  };
}

const insert: Intrinsic = (context, args) => {
  if (args.length !== 2 || args[0].tag !== "table") return undefined;
  const [list, value] = args.map((arg) => box(context, arg));
  context.emit(
    `if(${list}.metatable===undefined&&${value}!==undefined)${list}.append(${value});else callee.code(${list},${value});`,
  );
  return [];
};

export const INTRINSICS: ReadonlyMap<string, Intrinsic> = new Map<string, Intrinsic>([
  ["math.floor", rounding(Math.floor)],
  ["math.ceil", rounding(Math.ceil)],
  ["math.sqrt", ofFloat(Math.sqrt)],
  ["math.sin", ofFloat(Math.sin)],
  ["math.cos", ofFloat(Math.cos)],
  ["math.exp", ofFloat(Math.exp)],
  ["math.min", extreme("<")],
  ["math.max", extreme(">")],
  [
    "math.abs",
    (context, [value]) => {
      if (!areDoubles([value])) return undefined;
      const type = value.tag === "int" ? int(0, Math.max(-value.min, value.max)) : value;
      return typed(type, context.keep(`abs(${value.code})`), value.extra);
    },
  ],
  ["ipairs", iterating(IPAIRS_NEXT, intLiteral(0))],
  ["pairs", iterating(NEXT, typed(NIL, "undefined"))],
  ["table.insert", insert],
  ["string.byte", byte],
  ["string.sub", sub],
  [
    "string.len",
    (context, args) => (hasTags(args, "string") ? context.compute(LENGTH, lengthOfString(args[0].code)) : undefined),
  ],
  [
    "string.char",
    (context, args) =>
      hasTags(args, "int")
        ? context.compute(STRING, `fromCharCode(${convert(context, args[0], int(0, 0xff)).code})`)
        : undefined,
  ],
  [
    "type",
    (context, args) => (args.length === 1 ? context.compute(STRING, `typeName(${box(context, args[0])})`) : undefined),
  ],
  [
    "setmetatable",
    (context, args) => {
      if (!hasTags(args, "table", "table")) return undefined;
      const [table, metatable] = args.map(({ code }) => code);
      context.emit(
        `if(${table}.metatable===undefined&&${table}.journal===undefined)${table}.metatable=${metatable};else`,
      );
      context.emit(`callee.code(${table},${metatable});`);
      return typed(TABLE, table);
    },
  ],
]);
