import type { WaitKind } from "../../executor/packet.ts";
import { CursorsError } from "../../values/errors.ts";
import { getField } from "../../values/value.ts";
import { checkpoint } from "./checkpoint.ts";
import { CHILD_WAITS } from "./children.ts";
import { effects } from "./effects.ts";
import { retry } from "./retry.ts";
import { sleep } from "./sleep.ts";
import { SPACE_WAITS } from "./space.ts";
import { start } from "./start.ts";
import type { WaitHandler } from "./wait-handler.ts";

const HANDLERS: { [Kind in WaitKind]: WaitHandler<Kind> } = {
  start,
  checkpoint,
  sleep,
  effect: effects,
  effects,
  retry,
  ...CHILD_WAITS,
  ...SPACE_WAITS,
};

export function findWaitHandler(kind: string): WaitHandler<WaitKind> | undefined {
  return getField(HANDLERS as Record<string, WaitHandler<WaitKind>>, kind);
}

export function waitHandler(kind: string): WaitHandler<WaitKind> {
  const handler = findWaitHandler(kind);
  if (handler === undefined) throw new CursorsError("DAMAGED_STATE", `no wait is of the kind ${JSON.stringify(kind)}`);
  return handler;
}
