import type { Wait, WaitKind, Waits } from "../../executor/packet.ts";
import type { Taker } from "../../outbox/outbox.ts";
import type { ContinuationRow, Position } from "../../store/continuations.ts";
import type { Reader, Transaction } from "../../store/transaction.ts";
import type { Value } from "../../values/value.ts";
import type { Body } from "../body.ts";

export type WaitingFor =
  | { kind: "sleep"; until: number }
  | { kind: "effects"; names: string[] }
  | { kind: "grant"; capabilities: string[] }
  /** The first few of those that it has joined, or whose cleanup it awaits. */
  | { kind: "children"; ids: string[]; unplaced?: { id: string; reason: string }[] }
  /** It has yet to start. `until` is the end of its delay. */
  | { kind: "queue"; queue: string; key?: string; priority: number; until?: number }
  /** An exec that no body is running. */
  | { kind: "placement"; reason: string }
  /** An exec that another body is running. */
  | { kind: "body"; body: string; scope: string }
  /** It is an item of a map, and as many of its siblings are running as may. */
  | { kind: "turn" }
  /** In `pattern`, "?name" is a capture and "?" is any value. `until` is when the wait times out. */
  | { kind: "take" | "interest" | "query" | "observe"; pattern: Value; scope: string; until?: number }
  | { kind: "receive" | "exchange"; address: string; scope: string; until?: number }
  | { kind: "select"; arms: WaitingFor[]; until?: number };

/** How a continuation's row stands while it waits. */
export interface Parking {
  status: "runnable" | "sleeping" | "awaiting";
  /** When it is woken, if nothing has woken it before. */
  wakeAt: number | null;
  /** How many calls of `countOff` wake it. */
  pending: number;
  /** Kept with the checkpoint. */
  value: Uint8Array | null;
}

/** The scheduler's half of one kind of wait. The program's half is a primitive of the executor. */
export interface WaitHandler<Kind extends WaitKind> {
  plan(wait: Wait<Kind>, now: number): Parking;
  /** Writes what else the wait needs, in the transaction that parked `waiter`. */
  register?(transaction: Transaction, waiter: Position, wait: Wait<Kind>, body: Body, taker: Taker): void;
  /** What the woken program is told. It may be asked again, so it must consume nothing. */
  answer(reader: Reader, waiter: Position): Waits[Kind]["answer"];
  /** Brings the wait to an end for a cancel, now or soon. Without this, the continuation is simply woken. */
  interrupt?(transaction: Transaction, waiter: ContinuationRow): void;
  /**
   * Called in the transaction that gives `waiter` its next cursor, before that step's intents are applied.
   * `wasDelivered` is false if the program was cancelled or failed without being told the answer.
   */
  leave?(transaction: Transaction, waiter: Position, wasDelivered: boolean, body: Body): void;
  describe?(reader: Reader, waiter: ContinuationRow): WaitingFor;
}
