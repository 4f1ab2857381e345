import type { ProgramIr } from "../compiler/ir.ts";
import { type Limit, LimitError, LuaError } from "../runtime/errors.ts";
import { metamethod } from "../runtime/metatables.ts";
import { plainText, toText } from "../runtime/to-text.ts";
import { formatTraceback } from "../runtime/traceback.ts";
import { type LuaValue, typeName } from "../runtime/value.ts";
import { byteStringToText } from "../syntax/byte-text.ts";
import { sourceLineAt } from "../syntax/diagnostic.ts";

const MAX_MESSAGE_BYTES = 16_384;

/** An error that nothing caught. Its strings are text. */
export interface Failure {
  readonly kind: "failed";
  /** What was raised. */
  readonly error: LuaValue;
  readonly message: string;
  readonly traceback: string;
  /** The innermost place in Lua source, if the error passed through any. */
  readonly chunk: string | undefined;
  readonly line: number | undefined;
  readonly sourceLine: string | undefined;
  readonly limit: Limit | undefined;
}

/** Must run inside the step, as it may call `__tostring`. */
export function describeFailure(error: LuaError, ir: ProgramIr): Failure {
  const place = error.trace.find((entry) => entry.place !== undefined)?.place;
  const source = ir.chunks.find(({ name }) => name === place?.chunk)?.source;
  const message = messageOf(error.value);
  return {
    kind: "failed",
    error: error.value,
    message: byteStringToText(
      message.length > MAX_MESSAGE_BYTES ? `${message.slice(0, MAX_MESSAGE_BYTES)}...` : message,
    ),
    traceback: byteStringToText(formatTraceback(error.trace)),
    chunk: place && byteStringToText(place.chunk),
    line: place?.line,
    sourceLine: place && source && sourceLineAt(source, place.line),
    limit: error instanceof LimitError ? error.limit : undefined,
  };
}

function messageOf(value: LuaValue): string {
  const fallback = `(error object is a ${typeName(value)} value)`;
  if (metamethod(value, "__tostring") === undefined || typeof value === "string") return plainText(value) ?? fallback;
  try {
    return toText(value);
  } catch (thrown) {
    if (thrown instanceof LuaError) return fallback;
    throw thrown;
  }
}
