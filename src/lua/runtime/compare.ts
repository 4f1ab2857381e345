import { lengthOf } from "../syntax/characters.ts";
import { callOperator } from "./call-now.ts";
import { OperationError } from "./errors.ts";
import { describeType, metamethod } from "./metatables.ts";
import { chargeForString, meter } from "./meter.ts";
import { comparable, isNumber } from "./numbers.ts";
import { LuaTable } from "./table.ts";
import { isTruthy, type LuaValue } from "./value.ts";

export function rawEquals(left: LuaValue, right: LuaValue): boolean {
  if (typeof left === "string") chargeForString(left);
  // biome-ignore lint/suspicious/noDoubleEquals: only `==` compares a bigint with a number exactly
  return left === right || (isNumber(left) && isNumber(right) && comparable(left) == comparable(right));
}

export function equals(left: LuaValue, right: LuaValue): boolean {
  if (typeof left === "string") {
    chargeForString(left);
    return left === right;
  }
  if (!(left instanceof LuaTable)) return rawEquals(left, right);
  if (left === right) return true;
  if (!(right instanceof LuaTable)) return false;
  const handler = metamethod(left, "__eq") ?? metamethod(right, "__eq");
  return handler !== undefined && isTruthy(callOperator("__eq", handler, left, right));
}

export function lessThan(left: LuaValue, right: LuaValue): boolean {
  if (typeof left === "number" && typeof right === "number") return left < right;
  if (isNumber(left) && isNumber(right)) return comparable(left) < comparable(right);
  if (typeof left !== "string" || typeof right !== "string") return orderByMetamethod("__lt", left, right);
  chargeForOrdering(left, right);
  return left < right;
}

export function lessOrEqual(left: LuaValue, right: LuaValue): boolean {
  if (isNumber(left) && isNumber(right)) return comparable(left) <= comparable(right);
  if (typeof left !== "string" || typeof right !== "string") return orderByMetamethod("__le", left, right);
  chargeForOrdering(left, right);
  return left <= right;
}

function chargeForOrdering(left: string, right: string): void {
  meter.fuel -= 10 + (Math.min(lengthOf(left), lengthOf(right)) >> 1);
}

function orderByMetamethod(event: string, left: LuaValue, right: LuaValue): boolean {
  const handler = metamethod(left, event) ?? metamethod(right, event);
  if (handler !== undefined) return isTruthy(callOperator(event, handler, left, right));
  const [leftType, rightType] = [describeType(left), describeType(right)];
  const operands = leftType === rightType ? `two ${leftType} values` : `${leftType} with ${rightType}`;
  throw new OperationError(`attempt to compare ${operands}`);
}
