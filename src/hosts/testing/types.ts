import type { Duration, Machine, MachineOptions } from "../../machine/types.ts";
import type { EffectContext } from "../../outbox/handler.ts";
import type { Value } from "../../values/value.ts";

export interface MockContext extends EffectContext {
  /** Takes this long on the test's clock. Rejects if the attempt is signalled first, as by its timeout. */
  sleep(duration: Duration): Promise<void>;
}

/** It is declared as a method so that a mock may state the narrower payload that it expects. */
export type MockHandler<Payload = Value> = { handle(payload: Payload, context: MockContext): unknown }["handle"];

/** A handler, an error that it always throws, or a value that it always gives. */
export type Mock = MockHandler | Error | Value;

/** One attempt of an effect. */
export interface EffectCall {
  name: string;
  payload: Value;
  id: string;
  attempt: number;
  continuationId: string;
  /** By the test's clock. */
  at: number;
}

export interface TestOptions extends Pick<MachineOptions, "grants" | "limits"> {
  /** Mocks by effect name. Each is also a grant of its name. */
  effects?: Record<string, Mock>;
  /** When the clock starts: the first moment of 2030, UTC, unless given. */
  now?: number | Date;
  /** Gives each step to a machine that has just opened, and so knows only what is stored. */
  restartEveryStep?: boolean;
}

/** Its clock stands still, but for `advance` and while a `result()` is pending. */
export interface TestMachine extends Machine {
  /** Every attempt of a mocked effect so far, oldest first. */
  readonly calls: readonly EffectCall[];
  /** How many machines have taken steps and been closed again. */
  restarts(): number;
  /** Epoch milliseconds. */
  now(): number;
  /** Resolves once all has happened that can without time passing. */
  settle(): Promise<void>;
  /** Moves the clock on, stopping at each moment when something is due. */
  advance(duration: Duration): Promise<void>;
}
