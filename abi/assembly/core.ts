// AssemblyScript. The functions of ../cursor_machine.h, with no imports, no allocation and no data of their own.

import {
  ACCEPTED,
  BAD_CURSOR,
  BAD_FLAGS,
  BAD_KEY,
  BAD_MAGIC,
  BAD_TYPE,
  BAD_VERSION,
  HEADER_BYTES,
  Header,
  MAGIC,
  MAX_INTEGER,
  RESERVED_BITS,
  RESULT,
  SHORT_BODY,
  SHORT_HEADER,
  TASK,
  TASK_FLAGS,
  VERSION,
} from "./layout";
import { executeIfValid } from "./simd";

const LAST_VERDICT: u32 = SHORT_BODY;

export function cm_write_header(
  header: Header,
  type: u32,
  flags: u32,
  key: u64,
  cursor: u64,
  epoch: u32,
  bodyLength: u32,
): void {
  header.magic = MAGIC;
  header.version = u8(VERSION);
  header.type = u8(type);
  header.flags = u8(flags);
  header.reserved = 0;
  header.key = key;
  header.cursor = cursor;
  header.epoch = epoch;
  header.bodyLength = bodyLength;
}

export function cm_check_header(header: Header, length: u32, type: u32): u32 {
  if (length < HEADER_BYTES) return SHORT_HEADER;
  if (header.magic !== MAGIC) return BAD_MAGIC;
  if (header.version !== VERSION) return BAD_VERSION;
  if (header.type !== type || (type !== TASK && type !== RESULT)) return BAD_TYPE;

  const flags: u32 = header.flags;
  if (type === TASK ? (flags & ~TASK_FLAGS) !== 0 : flags > LAST_VERDICT) return BAD_FLAGS;
  if (header.reserved !== 0) return RESERVED_BITS;
  if (type === RESULT && flags !== ACCEPTED) {
    return (header.key | header.cursor | header.epoch | header.bodyLength) === 0 ? ACCEPTED : RESERVED_BITS;
  }

  // Zero less one wraps, so one comparison tests both ends of a range.
  if (header.key - 1 >= MAX_INTEGER) return BAD_KEY;
  if ((type === TASK ? header.cursor : header.cursor - 1) >= MAX_INTEGER) return BAD_CURSOR;
  return header.bodyLength > length - HEADER_BYTES ? SHORT_BODY : ACCEPTED;
}

export function cm_execute_header(task: Header, taskLength: u32, result: Header, resultBodyLength: u32): u32 {
  if (ASC_FEATURE_SIMD) {
    if (inline.always(executeIfValid(task, taskLength, result, resultBodyLength))) return ACCEPTED;
  }
  const verdict = inline.always(cm_check_header(task, taskLength, TASK));
  if (verdict !== ACCEPTED) {
    cm_write_header(result, RESULT, verdict, 0, 0, 0, 0);
    return verdict;
  }
  // The compiler crashes on a field in the arguments of `inline.always`.
  const key = task.key;
  const cursor = task.cursor + 1;
  const epoch = task.epoch;
  inline.always(cm_write_header(result, RESULT, ACCEPTED, key, cursor, epoch, resultBodyLength));
  return ACCEPTED;
}

export function cm_execute_headers(
  tasks: usize,
  taskLengths: usize,
  results: usize,
  resultBodyLengths: usize,
  count: u32,
): u32 {
  let refusals: u32 = 0;
  for (let index: u32 = 0; index < count; index++) {
    const task = changetype<Header>(tasks + index * HEADER_BYTES);
    const result = changetype<Header>(results + index * HEADER_BYTES);
    const taskLength = load<u32>(taskLengths + index * sizeof<u32>());
    const resultBodyLength = load<u32>(resultBodyLengths + index * sizeof<u32>());
    if (inline.always(cm_execute_header(task, taskLength, result, resultBodyLength)) !== ACCEPTED) refusals++;
  }
  return refusals;
}
