// AssemblyScript. A header is two vectors: the eight-byte prefix and the key, then the cursor, epoch and body length.

import { HEADER_BYTES, Header, MAGIC, MAX_INTEGER, RESULT, TASK, TASK_FLAGS, VERSION } from "./layout";

const TASK_PREFIX: u64 = u64(MAGIC) | (u64(VERSION) << 32) | (u64(TASK) << 40);
const RESULT_PREFIX: u64 = u64(MAGIC) | (u64(VERSION) << 32) | (u64(RESULT) << 40);
const FLAG_BITS: u64 = u64(TASK_FLAGS) << 48;

/** Executes a valid task. For any other it writes nothing, and leaves the scalar code to say what is wrong. */
export function executeIfValid(task: Header, taskLength: u32, result: Header, resultBodyLength: u32): bool {
  if (taskLength < HEADER_BYTES) return false;
  const front = v128.load(changetype<usize>(task));
  const back = v128.load(changetype<usize>(task), 16);
  const advanced = i64x2.add(back, i64x2(1, 0));

  const frontFaults = v128.andnot(v128.xor(front, i64x2(TASK_PREFIX, 0)), i64x2(FLAG_BITS, MAX_INTEGER));
  // The cursor is tested before the addition too, as the largest one wraps to zero.
  const backFaults = v128.andnot(v128.or(back, advanced), i64x2(MAX_INTEGER, -1));
  if (v128.any_true(v128.or(frontFaults, backFaults))) return false;
  if (task.key === 0 || task.bodyLength > taskLength - HEADER_BYTES) return false;

  v128.store(changetype<usize>(result), i64x2.replace_lane(front, 0, RESULT_PREFIX));
  v128.store(changetype<usize>(result), i32x4.replace_lane(advanced, 3, resultBodyLength), 16);
  return true;
}
