import { call, succeeded } from "../runtime/calls.ts";
import { closeAbove } from "../runtime/closing.ts";
import { rawEquals } from "../runtime/compare.ts";
import { ArgumentError, LuaError, libraryError } from "../runtime/errors.ts";
import type { Frame } from "../runtime/frame.ts";
import { IPAIRS_NEXT, NEXT } from "../runtime/loops.ts";
import { metamethod, metatableOf } from "../runtime/metatables.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { type Continuation, type LibraryModule, native, natives } from "../runtime/native.ts";
import { textToNumber } from "../runtime/number-text.ts";
import { float, integer, isNumber } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import { STRING_BYTES, toText } from "../runtime/to-text.ts";
import { raise, saveFrame, UNWIND } from "../runtime/unwind.ts";
import {
  isTruthy,
  type LuaFunction,
  type LuaValue,
  listOf,
  NO_VALUES,
  type Results,
  resultsOf,
  typeName,
} from "../runtime/value.ts";
import { vm } from "../runtime/vm.ts";
import {
  checkAny,
  checkFunction,
  checkInteger,
  checkTable,
  optionalInteger,
  optionalString,
  wrongType,
} from "./arguments.ts";

const PRINT_FUEL = 500;

/** Its slots are how many variables were to be closed when the call began, and any message handler. */
const protectedFrames: Continuation = {
  resume: (_frame: Frame, input: Results): Results => succeeded(input),
  recover: ({ slots }: Frame, error: LuaError): Results =>
    closeAbove(slots[0] as number, error, "return", slots[1] as LuaValue),
};

function protectedCall(
  owner: LuaFunction,
  callee: LuaValue,
  args: LuaValue[],
  first: number,
  handler?: LuaValue,
): Results {
  const height = vm.current.toClose.length;
  const results = call(callee, args, first);
  return results === UNWIND ? saveFrame(owner, 0, [height, handler]) : succeeded(results);
}

const pcall = native(
  "pcall",
  function (...args) {
    return protectedCall(this, checkAny(args, 1), args, 1);
  },
  protectedFrames,
);

const xpcall = native(
  "xpcall",
  function (callee, handler, ...args) {
    return protectedCall(this, callee, args, 0, checkFunction(handler, 2));
  },
  protectedFrames,
);

const pairs = native(
  "pairs",
  function (...args) {
    const value = checkAny(args, 1);
    const handler = metamethod(value, "__pairs");
    if (handler === undefined) return [NEXT, value, undefined];
    const results = call(handler, [value]);
    return results === UNWIND ? saveFrame(this, 0, NO_VALUES) : firstThree(results);
  },
  { resume: (_frame: Frame, input: Results): Results => firstThree(input) },
);

function firstThree(results: Results): Results {
  const [iterator, state, control] = listOf(results);
  return [iterator, state, control];
}

function raiseValue(value: LuaValue, level: number): Results {
  return raise(new LuaError(value, typeof value === "string" ? level : 0));
}

function parseInBase(text: string, base: number): LuaValue {
  spend(60 * text.length);
  const [, sign, digits] = /^[ \t-\r]*([-+]?)([0-9a-zA-Z]+)[ \t-\r]*$/.exec(text) ?? [];
  if (digits === undefined) return undefined;
  let value = 0n;
  for (const character of digits) {
    const digit = Number.parseInt(character, 36);
    if (digit >= base) return undefined;
    value = BigInt.asUintN(64, value * BigInt(base) + BigInt(digit));
  }
  return integer(sign === "-" ? -value : value);
}

/** The collector is the host's, so every option is answered as by an idle one. */
const COLLECTOR_ANSWERS: ReadonlyMap<string, LuaValue> = new Map<string, LuaValue>([
  ...["collect", "stop", "restart"].map((option): [string, LuaValue] => [option, 0]),
  ["count", float(0)],
  ["step", true],
  ["isrunning", true],
  ["incremental", "incremental"],
  ["generational", "incremental"],
  ["setpause", 200],
  ["setstepmul", 100],
]);

const functions = natives("_G", {
  assert(...args) {
    if (isTruthy(checkAny(args, 1))) return resultsOf(args);
    return raiseValue(args.length > 1 ? args[1] : "assertion failed!", 1);
  },
  collectgarbage(given) {
    const option = optionalString(given, 1, "collect");
    if (!COLLECTOR_ANSWERS.has(option)) throw new ArgumentError(1, `invalid option '${option}'`);
    return COLLECTOR_ANSWERS.get(option);
  },
  error: (value, level) => raiseValue(value, Number(optionalInteger(level, 2, 1))),
  getmetatable(...args) {
    const metatable = metatableOf(checkAny(args, 1));
    return metatable?.get("__metatable") ?? metatable;
  },
  ipairs: (...args) => [IPAIRS_NEXT, checkAny(args, 1), 0],
  print(...args) {
    const parts = args.map(toText);
    spend(PRINT_FUEL);
    allocate(parts.reduce((bytes, part) => bytes + part.length, STRING_BYTES));
    vm.host.log(parts.join("\t"));
    return NO_VALUES;
  },
  rawequal: (...args) => rawEquals(checkAny(args, 1), checkAny(args, 2)),
  rawget(...args) {
    spend(12);
    return checkTable(args[0], 1).get(checkAny(args, 2));
  },
  rawlen(value) {
    if (value instanceof LuaTable || typeof value === "string") return value.length;
    throw wrongType(value, 1, "table or string");
  },
  rawset(...args) {
    spend(12);
    checkTable(args[0], 1).set(checkAny(args, 2), checkAny(args, 3));
    return args[0];
  },
  select(which, ...args) {
    if (typeof which === "string" && which[0] === "#") return args.length;
    const position = Number(checkInteger(which, 1));
    if (position === 0 || position < -args.length) throw new ArgumentError(1, "index out of range");
    return args.slice(position < 0 ? position : position - 1);
  },
  setmetatable(...args) {
    const table = checkTable(args[0], 1);
    const metatable = args[1];
    if (!(metatable instanceof LuaTable) && (metatable !== undefined || args.length < 2)) {
      throw wrongType(metatable, 2, "nil or table");
    }
    if (table.metatable?.get("__metatable") !== undefined) throw libraryError("cannot change a protected metatable");
    table.setMetatable(metatable);
    return table;
  },
  tonumber(...args) {
    const value = checkAny(args, 1);
    if (args[1] === undefined)
      return typeof value === "string" ? textToNumber(value) : isNumber(value) ? value : undefined;
    const base = checkInteger(args[1], 2);
    if (typeof value !== "string") throw wrongType(value, 1, "string");
    if (base < 2 || base > 36) throw new ArgumentError(2, "base out of range");
    return parseInBase(value, Number(base));
  },
  tostring: (...args) => toText(checkAny(args, 1)),
  type: (...args) => typeName(checkAny(args, 1)),
});

export const baseModule: LibraryModule = {
  name: "_G",
  fields: { ...functions, next: NEXT, pairs, pcall, xpcall, _VERSION: "Lua 5.4" },
  internals: [IPAIRS_NEXT],
};
