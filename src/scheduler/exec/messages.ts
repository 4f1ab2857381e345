// What a job's log holds. It has the outcome of each step, so another body rebuilds the continuation and its children
// by committing them again, and runs no Lua that has run before.

import type { Receipt, StepResult } from "../../executor/packet.ts";
import type { CancelReason } from "../../store/continuations.ts";

export interface Start {
  type: "start";
  name: string;
  hash: string;
  irHash: string;
  needs: readonly string[];
  allow?: readonly string[];
  /** The body that must run it. */
  body?: string;
  /** The state and the parcel of a function, or else the arguments of a program. */
  base?: Uint8Array;
  args?: Uint8Array;
}

export interface Stepped extends StepResult {
  type: "step";
  /** The child that took the step, unless the job's own continuation did. */
  child?: string;
  cursor: number;
  /** The runner's time, against which the times in the step are read. */
  at: number;
  /** Of the effects that the step was waiting for, and of those that it asks for. */
  receipts: (Receipt & { attempts: number })[];
  effectIds: string[];
}

export interface Cancelled {
  type: "cancel";
  child?: string;
  reason: CancelReason;
  isForced: boolean;
}

export type Message = Start | Stepped | Cancelled;
