// The built-in `capnweb` effect. Its code is loaded when a program first uses it.

import { messageOf } from "../values/errors.ts";
import type { Value, ValueMap } from "../values/value.ts";
import { type EffectContext, EffectError } from "./handler.ts";

export async function capnwebEffect(payload: Value, context: EffectContext): Promise<ValueMap> {
  const { sendBatch } = await import("./capnweb/capnweb-batch.ts").catch((cause: unknown) => {
    throw new EffectError(`its code could not be loaded: ${messageOf(cause)}`, { code: "LOAD_FAILED", cause });
  });
  return sendBatch(payload, context);
}
