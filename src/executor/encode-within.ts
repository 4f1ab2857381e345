import { encodeValue } from "../values/encoding.ts";
import { CursorsError } from "../values/errors.ts";
import type { Value } from "../values/value.ts";

export function encodeWithin(value: Value, limitBytes: number, what: string): Uint8Array {
  const bytes = encodeValue(value);
  if (bytes.length <= limitBytes) return bytes;
  throw new CursorsError(
    "LIMIT_EXCEEDED",
    `${what} is ${bytes.length} bytes, over the limit of ${limitBytes} (valueBytes)`,
  );
}
