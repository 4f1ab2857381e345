/** Indexing and length, with their metamethods. */
import { callNow, callOperator, METAMETHOD } from "./call-now.ts";
import { NO_OPERAND, OperationError } from "./errors.ts";
import { describeType, metamethod } from "./metatables.ts";
import { meter } from "./meter.ts";
import { LuaTable } from "./table.ts";
import { LuaFunction, type LuaValue } from "./value.ts";

const MAX_CHAIN = 2000;
const LOOKUP_FUEL = 12;

export function index(container: LuaValue, key: LuaValue): LuaValue {
  let current = container;
  for (let links = 0; links < MAX_CHAIN; links++) {
    let handler: LuaValue;
    meter.fuel -= LOOKUP_FUEL;
    if (current instanceof LuaTable) {
      const value = current.get(key);
      const { metatable } = current;
      if (value !== undefined || metatable === undefined) return value;
      handler = metatable.slots[metatable.shape.indexSlot];
      if (handler === undefined) return undefined;
    } else {
      handler = requireHandler(current, "__index", links);
    }
    if (handler instanceof LuaFunction) return callNow(METAMETHOD, handler, current, key);
    current = handler;
  }
  throw new OperationError("'__index' chain too long; possible loop");
}

export function setIndex(container: LuaValue, key: LuaValue, value: LuaValue, isSpelledOut = false): void {
  let current = container;
  for (let links = 0; links < MAX_CHAIN; links++) {
    let handler: LuaValue;
    meter.fuel -= LOOKUP_FUEL;
    if (current instanceof LuaTable) {
      handler = newIndexHandler(current);
      if (handler === undefined || current.get(key) !== undefined) {
        current.set(key, value, isSpelledOut);
        return;
      }
    } else {
      handler = requireHandler(current, "__newindex", links);
    }
    if (handler instanceof LuaFunction) {
      callNow(METAMETHOD, handler, current, key, value);
      return;
    }
    current = handler;
  }
  throw new OperationError("'__newindex' chain too long; possible loop");
}

export function newIndexHandler({ metatable }: LuaTable): LuaValue {
  return metatable === undefined ? undefined : metatable.slots[metatable.shape.newIndexSlot];
}

export function length(value: LuaValue): LuaValue {
  if (typeof value === "string") return value.length;
  if (!(value instanceof LuaTable)) {
    throw new OperationError(`attempt to get length of a ${describeType(value)} value`, 0);
  }
  const handler = metamethod(value, "__len");
  return handler === undefined ? value.length : callOperator("__len", handler, value, value);
}

function requireHandler(value: LuaValue, event: string, links: number): LuaValue {
  const handler = metamethod(value, event);
  if (handler !== undefined) return handler;
  throw new OperationError(`attempt to index a ${describeType(value)} value`, links === 0 ? 0 : NO_OPERAND);
}
