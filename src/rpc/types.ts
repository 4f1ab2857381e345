import type { CheckedProgram, CompileOptions, Handle, Machine, MachineOptions } from "../machine/types.ts";

/** A `MessagePort`, a `BroadcastChannel` with two ends, or whatever else delivers messages in order. */
export interface Port {
  /** A message is made of lists, plain objects, JSON's scalars and `Uint8Array`s. */
  postMessage(message: unknown): void;
  /** A "message" event has the message as its `data`. A port that knows when it is lost sends "close". */
  addEventListener(type: "message" | "close", listener: (event: object) => void): void;
  start?(): void;
  close(): void;
}

/** The options that can cross a port. The server decides which of them it honours. */
export type RemoteOptions = Partial<Omit<MachineOptions, "clock">>;

/** A machine on the other side of a port. */
export interface RemoteMachine extends Machine {
  /** Compiles there, and stores nothing. */
  check(source: string | Uint8Array, options?: CompileOptions): Promise<CheckedProgram>;
  /** Makes every effect that is waiting to be tried again due now. Gives how many there were. */
  retryNow(): Promise<number>;
  /**
   * Sends the calls that `build` makes in one message. Each begins when the one before has succeeded, and may use an
   * earlier one's result without awaiting it. Gives what `build` returns, once all have succeeded.
   */
  batch<Result>(build: (machine: Batched<Omit<RemoteMachine, "batch">>) => Result): Promise<Awaited<Result>>;
}

/** The methods of a handle can be called on the promise of one. */
type Promised<Result> = Promise<Result> & (NonNullable<Result> extends Handle ? Batched<Omit<Handle, "id">> : unknown);

/** In a batch, any argument may be the promise that an earlier call gave. */
export type Batched<Target> = {
  [Name in keyof Target]: Target[Name] extends (...given: infer Given) => Promise<infer Result>
    ? Target[Name] extends (...given: Given) => Promise<Handle | undefined>
      ? (...given: { [Index in keyof Given]: Given[Index] | Promise<Given[Index]> }) => Promised<Result>
      : Target[Name] & ((...given: { [Index in keyof Given]: Given[Index] | Promise<Given[Index]> }) => Promise<Result>)
    : Name extends "space" | "tables"
      ? Batched<Target[Name]>
      : Target[Name];
};
