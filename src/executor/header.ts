// The 32 little-endian bytes that begin every packet to an executor thread, and every result back.
// abi/cursor_machine.h is the same layout for C, and abi/fixtures.json freezes it: a change needs a new version.

export const HEADER_BYTES = 32;
/** "CRSR" in memory. */
export const MAGIC = 0x52535243;
export const VERSION = 1;

export const Offset = {
  MAGIC: 0,
  VERSION: 4,
  TYPE: 5,
  FLAGS: 6,
  RESERVED: 7,
  KEY: 8,
  CURSOR: 16,
  EPOCH: 24,
  BODY_LENGTH: 28,
} as const;

export const PacketType = { TASK: 1, RESULT: 2 } as const;
export type PacketType = (typeof PacketType)[keyof typeof PacketType];

export const TaskFlag = { FORKED: 1, CANCELLING: 2 } as const;

/** A header with several faults is refused for the one with the lowest number. */
export const Verdict = {
  ACCEPTED: 0,
  SHORT_HEADER: 1,
  BAD_MAGIC: 2,
  BAD_VERSION: 3,
  BAD_TYPE: 4,
  BAD_FLAGS: 5,
  RESERVED_BITS: 6,
  BAD_KEY: 7,
  BAD_CURSOR: 8,
  SHORT_BODY: 9,
} as const;
export type Verdict = (typeof Verdict)[keyof typeof Verdict];
export type Refusal = Exclude<Verdict, typeof Verdict.ACCEPTED>;

export interface Header {
  readonly type: PacketType;
  /** A task's `TaskFlag`s, or a result's `Verdict` on its task. A refusal has zero in every field below. */
  readonly flags: number;
  readonly key: number;
  readonly cursor: number;
  /** Only the low 32 bits travel, so compare it with `epoch >>> 0`. */
  readonly epoch: number;
  readonly bodyLength: number;
}

const TASK_FLAGS = TaskFlag.FORKED | TaskFlag.CANCELLING;
const LAST_VERDICT = Verdict.SHORT_BODY;
const WORD = 2 ** 32;

/** The caller owes room for the header, and whole numbers that fit their fields. */
export function writeHeader(view: DataView, offset: number, header: Header): void {
  view.setUint32(offset + Offset.MAGIC, MAGIC, true);
  view.setUint8(offset + Offset.VERSION, VERSION);
  view.setUint8(offset + Offset.TYPE, header.type);
  view.setUint8(offset + Offset.FLAGS, header.flags);
  view.setUint8(offset + Offset.RESERVED, 0);
  setUint64(view, offset + Offset.KEY, header.key);
  setUint64(view, offset + Offset.CURSOR, header.cursor);
  view.setUint32(offset + Offset.EPOCH, header.epoch, true);
  view.setUint32(offset + Offset.BODY_LENGTH, header.bodyLength, true);
}

/** `length` counts the bytes that the packet has, its header included. */
export function checkHeader(
  view: DataView,
  offset: number,
  type: PacketType,
  length = view.byteLength - offset,
): Verdict {
  if (length < HEADER_BYTES) return Verdict.SHORT_HEADER;
  if (view.getUint32(offset + Offset.MAGIC, true) !== MAGIC) return Verdict.BAD_MAGIC;
  if (view.getUint8(offset + Offset.VERSION) !== VERSION) return Verdict.BAD_VERSION;
  if (view.getUint8(offset + Offset.TYPE) !== type) return Verdict.BAD_TYPE;

  const isTask = type === PacketType.TASK;
  const flags = view.getUint8(offset + Offset.FLAGS);
  if (isTask ? (flags & ~TASK_FLAGS) !== 0 : flags > LAST_VERDICT) return Verdict.BAD_FLAGS;
  if (view.getUint8(offset + Offset.RESERVED) !== 0) return Verdict.RESERVED_BITS;

  const key = getUint64(view, offset + Offset.KEY);
  const cursor = getUint64(view, offset + Offset.CURSOR);
  const bodyLength = view.getUint32(offset + Offset.BODY_LENGTH, true);
  if (!isTask && flags !== Verdict.ACCEPTED) {
    const epoch = view.getUint32(offset + Offset.EPOCH, true);
    return key + cursor + epoch + bodyLength === 0 ? Verdict.ACCEPTED : Verdict.RESERVED_BITS;
  }

  if (!isPositiveSafe(key)) return Verdict.BAD_KEY;
  if (!isPositiveSafe(isTask ? cursor + 1 : cursor)) return Verdict.BAD_CURSOR;
  return bodyLength > length - HEADER_BYTES ? Verdict.SHORT_BODY : Verdict.ACCEPTED;
}

export function readHeader(
  view: DataView,
  offset: number,
  type: PacketType,
  length = view.byteLength - offset,
): Header | Refusal {
  const verdict = checkHeader(view, offset, type, length);
  if (verdict !== Verdict.ACCEPTED) return verdict;
  return {
    type,
    flags: view.getUint8(offset + Offset.FLAGS),
    key: getUint64(view, offset + Offset.KEY),
    cursor: getUint64(view, offset + Offset.CURSOR),
    epoch: view.getUint32(offset + Offset.EPOCH, true),
    bodyLength: view.getUint32(offset + Offset.BODY_LENGTH, true),
  };
}

/**
 * Writes the header of a task's result, which may take the task's place. A refusal echoes nothing, since no field of
 * a malformed task can be trusted.
 */
export function executeHeader(
  task: DataView,
  taskOffset: number,
  result: DataView,
  resultOffset: number,
  resultBodyLength: number,
  taskLength = task.byteLength - taskOffset,
): Verdict {
  const verdict = checkHeader(task, taskOffset, PacketType.TASK, taskLength);
  const isAccepted = verdict === Verdict.ACCEPTED;
  writeHeader(result, resultOffset, {
    type: PacketType.RESULT,
    flags: verdict,
    key: isAccepted ? getUint64(task, taskOffset + Offset.KEY) : 0,
    cursor: isAccepted ? getUint64(task, taskOffset + Offset.CURSOR) + 1 : 0,
    epoch: isAccepted ? task.getUint32(taskOffset + Offset.EPOCH, true) : 0,
    bodyLength: isAccepted ? resultBodyLength : 0,
  });
  return verdict;
}

function isPositiveSafe(number: number): boolean {
  return number > 0 && number <= Number.MAX_SAFE_INTEGER;
}

/** Beyond 2^53 this rounds, but never down into the safe range. */
function getUint64(view: DataView, offset: number): number {
  const low = view.getUint32(offset, true);
  const high = view.getUint32(offset + 4, true);
  return high === 0 ? low : high * WORD + low;
}

function setUint64(view: DataView, offset: number, number: number): void {
  view.setUint32(offset, number, true);
  view.setUint32(offset + 4, number / WORD, true);
}
