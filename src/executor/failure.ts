import { DamagedStateError, fromLua, LuaError, type Failure as LuaFailure, type LuaValue } from "../lua/index.ts";
import { decodeValue, encodeValue } from "../values/encoding.ts";
import { CursorsError, messageOf } from "../values/errors.ts";
import { canonical, isValueMap, type Value } from "../values/value.ts";
import type { Ending, Failure, StepResult } from "./packet.ts";

const LIMIT_CODES = { fuel: "OUT_OF_FUEL", memory: "OUT_OF_MEMORY" } as const;

/** Call it within the state's limits, since it copies what was raised. */
export function describeLuaFailure({ error, message, traceback, chunk, line, sourceLine, limit }: LuaFailure): Failure {
  const value = typeof error === "string" ? undefined : dataOrNothing(error);
  // `error({ message = ... })` is common, and Lua's own words for it say only that a table was raised.
  const isOpaque = message.startsWith("(error object is a ");
  const ownMessage = isOpaque && isValueMap(value) && typeof value.message === "string" ? value.message : undefined;
  const code = limit === undefined ? "LUA_ERROR" : LIMIT_CODES[limit];
  return { code, message: ownMessage ?? message, value, traceback, chunk, line, sourceLine };
}

export function endingOf(kind: Ending["kind"], value: unknown): Ending {
  return { kind, value: encodeValue(canonical(value, "the ending")) };
}

/** For a program that returned or raised after it was cancelled. What it gave is kept. */
export function asCancelled({ kind, value }: Ending): Ending {
  return endingOf("cancelled", { [kind === "done" ? "result" : "error"]: value === null ? null : decodeValue(value) });
}

/** The last step of a continuation that could not be run or stored, through no error of its program. */
export function faultStep(thrown: unknown): StepResult {
  let code = "INTERNAL_ERROR";
  if (thrown instanceof CursorsError) code = thrown.code;
  else if (thrown instanceof DamagedStateError) code = "DAMAGED_STATE";
  return { intents: [], outcome: endingOf("failed", { code, message: messageOf(thrown) }), wasDelivered: false };
}

function dataOrNothing(error: LuaValue): Value | undefined {
  try {
    return fromLua(error, "error");
  } catch (thrown) {
    if (thrown instanceof LuaError) return undefined;
    throw thrown;
  }
}
