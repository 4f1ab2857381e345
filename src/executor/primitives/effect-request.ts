import { fromLua, type LuaValue } from "../../lua/index.ts";
import { byteStringToText } from "../../lua/syntax/byte-text.ts";
import { readCount } from "../../values/count.ts";
import { parseDuration } from "../../values/duration.ts";
import { isValueMap } from "../../values/value.ts";
import { capabilityOf, EFFECT_NAME_RULE, isAllowed, isEffectName } from "../capabilities.ts";
import { encodeWithin } from "../encode-within.ts";
import type { EffectRequest } from "../packet.ts";
import { raiseEffectError } from "./effect-error.ts";
import { catchably, refuse, step } from "./primitive.ts";

type Policy = Pick<EffectRequest, "maxAttempts" | "backoffMs" | "timeoutMs">;

const DEFAULT_POLICY: Policy = { maxAttempts: 20, backoffMs: 1000, timeoutMs: 600_000 };

/** Raises a Lua error unless the arguments make an effect that this program is allowed. */
export function readEffectRequest(givenName: LuaValue, givenPayload: LuaValue, options: LuaValue): EffectRequest {
  const name = typeof givenName === "string" ? byteStringToText(givenName) : undefined;
  if (!isEffectName(name)) refuse(`the name of an effect must be a string of ${EFFECT_NAME_RULE}`);
  const { packet, limits } = step();
  const value = fromLua(givenPayload, "payload");
  const payload = catchably(() => encodeWithin(value, limits.valueBytes, "the payload"));
  const { maxAttempts, backoffMs, timeoutMs } = options === undefined ? DEFAULT_POLICY : readPolicy(options);
  const capability = capabilityOf(name, value);
  if (!isAllowed(packet.allow, capability)) {
    const message = `this program is not allowed the capability ${capability}`;
    raiseEffectError({ effect: name, name: "NotAllowed", code: "NOT_ALLOWED", message, attempts: 0 });
  }
  return { name, capability, payload, maxAttempts, backoffMs, timeoutMs };
}

function readPolicy(given: LuaValue): Policy {
  const options = fromLua(given, "options");
  if (Array.isArray(options) && options.length === 0) return DEFAULT_POLICY;
  if (!isValueMap(options)) refuse("the options of an effect must be a table with attempts, backoff or timeout");
  const policy = { ...DEFAULT_POLICY };
  for (const [key, value] of Object.entries(options)) {
    if (value === null) continue;
    if (key === "attempts") {
      policy.maxAttempts = catchably(() => readCount(value, key, 1));
    } else if (key === "backoff") {
      policy.backoffMs = catchably(() => parseDuration(value, key));
    } else if (key === "timeout") {
      policy.timeoutMs = catchably(() => parseDuration(value, key));
      if (policy.timeoutMs === 0) refuse("the timeout of an effect must be more than zero");
    } else {
      refuse(`an effect has no option '${key}'; its options are attempts, backoff and timeout`);
    }
  }
  return policy;
}
