// A batch of tasks, or of results, as it crosses between threads: one packet after another, each a header and a body
// of CBOR. The bytes are handed over, not shared, so neither side can change what the other reads.

import { decode, encode } from "cborg";
import { CursorsError } from "../values/errors.ts";
import { executeHeader, HEADER_BYTES, type Header, PacketType, readHeader, TaskFlag, writeHeader } from "./header.ts";
import type { StepResult, TaskPacket } from "./packet.ts";

export interface Answer {
  /** "lacking" if the thread holds neither the state nor the program, and the task did not bring them. */
  readonly result: StepResult | "overran" | "lacking";
  readonly spentMs: number;
  /** Of the state that the thread keeps for the next step, if it keeps one. */
  readonly heldBytes: number | undefined;
}

export interface Packet<Body> {
  readonly header: Header;
  /** Where its header lies in the batch. */
  readonly offset: number;
  readonly body: Body;
}

type TaskBody = Omit<TaskPacket, "key" | "cursor" | "epoch" | "isForked" | "isCancelling">;

/** Nothing compares these bytes, so the keys need no order. */
const UNSORTED = { mapSorter: undefined };

export function encodeTasks(tasks: readonly TaskPacket[]): Uint8Array {
  const bodies = tasks.map(({ key, cursor, epoch, isForked, isCancelling, ...body }): TaskBody => body);
  return join(bodies, (view, offset, index, bodyLength) => {
    const { key, cursor, epoch, isForked, isCancelling } = tasks[index];
    const flags = (isForked ? TaskFlag.FORKED : 0) | (isCancelling ? TaskFlag.CANCELLING : 0);
    writeHeader(view, offset, { type: PacketType.TASK, flags, key, cursor, epoch, bodyLength });
  });
}

export function decodeTasks(batch: Uint8Array): Packet<TaskPacket>[] {
  return split<TaskBody>(batch, PacketType.TASK).map(({ header, offset, body }) => {
    const { key, cursor, epoch, flags } = header;
    const isForked = (flags & TaskFlag.FORKED) !== 0;
    const isCancelling = (flags & TaskFlag.CANCELLING) !== 0;
    return { header, offset, body: Object.assign(body, { key, cursor, epoch, isForked, isCancelling }) };
  });
}

/** Answers the first tasks of a batch, in their order. */
export function encodeAnswers(batch: Uint8Array, tasks: readonly Packet<unknown>[], answers: Answer[]): Uint8Array {
  const taskView = viewOf(batch);
  return join(answers, (view, offset, index, bodyLength) =>
    executeHeader(taskView, tasks[index].offset, view, offset, bodyLength),
  );
}

export function decodeAnswers(batch: Uint8Array): Packet<Answer>[] {
  return split(batch, PacketType.RESULT);
}

function join(
  bodies: readonly object[],
  write: (view: DataView, offset: number, index: number, bodyLength: number) => void,
): Uint8Array {
  const encoded = bodies.map((body) => encode(body, UNSORTED));
  const batch = new Uint8Array(encoded.reduce((sum, body) => sum + HEADER_BYTES + body.length, 0));
  const view = viewOf(batch);
  let offset = 0;
  for (const [index, body] of encoded.entries()) {
    write(view, offset, index, body.length);
    batch.set(body, offset + HEADER_BYTES);
    offset += HEADER_BYTES + body.length;
  }
  return batch;
}

function split<Body>(batch: Uint8Array, type: PacketType): Packet<Body>[] {
  const view = viewOf(batch);
  const packets: Packet<Body>[] = [];
  for (let offset = 0; offset < batch.length; ) {
    const header = readHeader(view, offset, type);
    if (typeof header === "number") throw new CursorsError("INTERNAL_ERROR", `a packet has the verdict ${header}`);
    const end = offset + HEADER_BYTES + header.bodyLength;
    packets.push({ header, offset, body: decode(batch.subarray(offset + HEADER_BYTES, end)) });
    offset = end;
  }
  return packets;
}

function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
