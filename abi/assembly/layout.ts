// AssemblyScript. The layout and the verdicts of ../cursor_machine.h.

export const HEADER_BYTES: u32 = 32;
export const MAGIC: u32 = 0x52535243;
export const VERSION: u32 = 1;
export const MAX_INTEGER: u64 = 0x1fffffffffffff;

export const TASK: u32 = 1;
export const RESULT: u32 = 2;
export const TASK_FLAGS: u32 = 3;

export const ACCEPTED: u32 = 0;
export const SHORT_HEADER: u32 = 1;
export const BAD_MAGIC: u32 = 2;
export const BAD_VERSION: u32 = 3;
export const BAD_TYPE: u32 = 4;
export const BAD_FLAGS: u32 = 5;
export const RESERVED_BITS: u32 = 6;
export const BAD_KEY: u32 = 7;
export const BAD_CURSOR: u32 = 8;
export const SHORT_BODY: u32 = 9;

/** A view of the caller's memory, never allocated. */
@unmanaged
export class Header {
  magic: u32;
  version: u8;
  type: u8;
  flags: u8;
  reserved: u8;
  key: u64;
  cursor: u64;
  epoch: u32;
  bodyLength: u32;
}
