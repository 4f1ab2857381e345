import { callNow, callOperator, METAMETHOD } from "./call-now.ts";
import { libraryError, OperationError } from "./errors.ts";
import { describeType, metamethod } from "./metatables.ts";
import { allocate, meter } from "./meter.ts";
import { isSharedNative } from "./native.ts";
import { numberToText } from "./number-text.ts";
import { isNumber } from "./numbers.ts";
import { type HeapObject, LuaFunction, LuaUserdata, type LuaValue } from "./value.ts";
import { idOf, vm } from "./vm.ts";

export const STRING_BYTES = 32;

/** What `tostring` gives. */
export function toText(value: LuaValue): string {
  if (typeof value === "number") return plainText(value) as string;
  const handler = metamethod(value, "__tostring");
  if (handler !== undefined) {
    const text = plainText(callNow(METAMETHOD, handler, value));
    if (text === undefined) throw libraryError("'__tostring' must return a string");
    return text;
  }
  if (value === undefined) return "nil";
  if (typeof value === "boolean") return String(value);
  if (value instanceof LuaUserdata) return value.text;
  return plainText(value) ?? `${describeType(value)}: ${addressOf(value as HeapObject)}`;
}

/** A string or a number as text; nothing for any other value. */
export function plainText(value: LuaValue): string | undefined {
  if (typeof value === "string") return value;
  if (!isNumber(value)) return undefined;
  meter.fuel -= 30;
  return numberToText(value);
}

/** An address that survives a restart: the object's id, or for a library function a hash of its name. */
export function addressOf(object: HeapObject): string {
  const isShared = object instanceof LuaFunction && isSharedNative(object);
  const address = isShared ? nameHash(object.definition.name) : idOf(object, vm.world);
  return `0x${address.toString(16).padStart(8, "0")}`;
}

function nameHash(name: string): number {
  let hash = 0;
  for (const character of name) hash = Math.imul(hash, 31) + character.charCodeAt(0);
  return 2 ** 32 + (hash >>> 0);
}

export function joinTexts(left: string, right: string): string {
  const text = left + right;
  allocate(STRING_BYTES + text.length);
  return text;
}

export function concat(left: LuaValue, right: LuaValue): LuaValue {
  const leftText = plainText(left);
  const rightText = plainText(right);
  if (leftText !== undefined && rightText !== undefined) return joinTexts(leftText, rightText);
  const handler = metamethod(left, "__concat") ?? metamethod(right, "__concat");
  if (handler !== undefined) return callOperator("__concat", handler, left, right);
  const operand = leftText === undefined ? 0 : 1;
  throw new OperationError(`attempt to concatenate a ${describeType(operand === 0 ? left : right)} value`, operand);
}
