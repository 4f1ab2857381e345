/** All that generated code may name, besides its constants. It reaches nothing else. */
import { slice } from "../library/substring.ts";
import { index, setIndex } from "../runtime/access.ts";
import { floatModulo, floatPower } from "../runtime/arithmetic.ts";
import { callable, joinValues, replacesCaller, spreadCall } from "../runtime/calls.ts";
import { closeLast, openClosable } from "../runtime/closing.ts";
import {
  getField,
  peek,
  peekField,
  peekInherited,
  setElement,
  setEntry,
  setField,
  UNKNOWN,
} from "../runtime/fields.ts";
import { forContinues, forNext, NO_POSITION, prepareFor } from "../runtime/loops.ts";
import { metamethod } from "../runtime/metatables.ts";
import { meter } from "../runtime/meter.ts";
import { HIGH, halves, isNumber, joinHalves, LOW, splitHalves } from "../runtime/numbers.ts";
import { fillTable, newCell, pauseAfter } from "../runtime/support.ts";
import { LuaTable, trimmed, VACANT } from "../runtime/table.ts";
import { joinTexts } from "../runtime/to-text.ts";
import { isPauseDue, saveFrame, UNWIND } from "../runtime/unwind.ts";
import { LuaFloat, type LuaValue, NO_VALUES, type Results, typeName } from "../runtime/value.ts";
import { vm } from "../runtime/vm.ts";

/** Each says that an operator will call no metamethod. */
const guards = {
  isNumber,
  lacks,
  areNumbers: (left: LuaValue, right: LuaValue): boolean => isNumber(left) && isNumber(right),
  areOrdered: (left: LuaValue, right: LuaValue): boolean =>
    typeof left === "string" ? typeof right === "string" : isNumber(left) && isNumber(right),
  areTexts: (left: LuaValue, right: LuaValue): boolean =>
    (typeof left === "string" || isNumber(left)) && (typeof right === "string" || isNumber(right)),
  lacksEqualityHandler: (left: LuaValue, right: LuaValue): boolean =>
    !(left instanceof LuaTable && right instanceof LuaTable) ||
    left === right ||
    (lacks(left, "__eq") && lacks(right, "__eq")),
  hasRawLength: (value: LuaValue): boolean =>
    value instanceof LuaTable ? lacks(value, "__len") : typeof value === "string",
};

function lacks(table: LuaTable, event: string): boolean {
  return metamethod(table, event) === undefined;
}

/** `select` without copying its arguments, where that is simple. */
function pickArgument(which: LuaValue, args: LuaValue[], takesOne: boolean): Results {
  if (typeof which === "number" && takesOne && (which | 0) === which && which > 0) return args[which - 1];
  return which === "#" ? args.length : UNKNOWN;
}

export const NAMES: Readonly<Record<string, unknown>> = {
  ...guards,
  ...{ index, setIndex, getField, setField, setElement, setEntry, peek, peekField, peekInherited, UNKNOWN },
  ...{ LuaTable, VACANT, trimmed, fillTable, newCell, joinTexts, slice, typeName, pickArgument },
  ...{ LuaFloat, floatModulo, floatPower, halves, LOW, HIGH, splitHalves, joinHalves },
  ...{ prepareFor, forContinues, forNext, NO_POSITION },
  ...{ callable, spreadCall, replacesCaller, joinValues, NO_VALUES, openClosable, closeLast },
  ...{ vm, meter, isPauseDue, pauseAfter, saveFrame, UNWIND },
  abs: Math.abs,
  floor: Math.floor,
  imul: Math.imul,
  isSafeInteger: Number.isSafeInteger,
  isArray: Array.isArray,
  charCodeAt: String.prototype.charCodeAt,
  fromCharCode: String.fromCharCode,
};
