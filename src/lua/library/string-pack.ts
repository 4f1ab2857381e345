import { ArgumentError, libraryError } from "../runtime/errors.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { float, integer } from "../runtime/numbers.ts";
import type { LuaInteger, LuaNumber, LuaValue } from "../runtime/value.ts";
import { byteAt } from "../syntax/characters.ts";
import { checkDouble, checkInteger, checkString, optionalIndex } from "./arguments.ts";
import { MAX_PACKED_BYTES, PackFormat } from "./pack-format.ts";
import { reserveResults } from "./results.ts";
import { flatCopy, startOffset, substring } from "./substring.ts";

/** An integer of this many bytes always fits a double. */
const SAFE_BYTES = 6;
/** How many values fit in each size of integer. */
const RANGES = Array.from({ length: 17 }, (_, size) => 256 ** size);
const scratch = new DataView(new ArrayBuffer(8));

export function pack(...args: LuaValue[]): string {
  const format = new PackFormat(checkString(args[0], 1));
  let output = "";
  let position = 1;
  while (format.advance(output.length)) {
    allocate(32 + format.padding + format.size);
    if (format.padding > 0) output += "\0".repeat(format.padding);
    if (format.kind === "padding") output += "\0";
    else if (format.kind !== "none") output += packValue(format, args[position++], position);
  }
  return flatCopy(output);
}

function packValue(format: PackFormat, value: LuaValue, position: number): string {
  const { kind, size } = format;
  if (kind === "float") return packFloat(format, checkDouble(value, position));
  if (kind === "signed" || kind === "unsigned") {
    const number = checkInteger(value, position);
    const least = kind === "signed" ? -RANGES[size] / 2 : 0;
    if (size < 8 && (number < least || number >= least + RANGES[size])) {
      throw new ArgumentError(position, kind === "signed" ? "integer overflow" : "unsigned overflow");
    }
    return packInteger(format, number);
  }
  const text = checkString(value, position);
  allocate(text.length);
  if (kind === "fixed") {
    if (text.length > size) throw new ArgumentError(position, "string longer than given size");
    return text.padEnd(size, "\0");
  }
  if (kind === "counted") {
    if (text.length >= RANGES[size]) throw new ArgumentError(position, "string length does not fit in given size");
    return packInteger(format, text.length) + text;
  }
  if (text.includes("\0")) throw new ArgumentError(position, "string contains zeros");
  return `${text}\0`;
}

function packInteger(format: PackFormat, value: LuaInteger): string {
  if (typeof value === "bigint") {
    scratch.setBigInt64(0, value, true);
  } else {
    scratch.setUint32(0, value, true);
    scratch.setInt32(4, Math.floor(value / 2 ** 32), true);
  }
  return packScratch(format, format.kind === "signed" && value < 0 ? 0xff : 0);
}

function packFloat(format: PackFormat, value: number): string {
  if (format.size === 4) scratch.setFloat32(0, value, true);
  else scratch.setFloat64(0, value, true);
  return packScratch(format, 0);
}

/** The scratch bytes in the format's order, with `extension` for any past the eighth. */
function packScratch({ size, isLittleEndian }: PackFormat, extension: number): string {
  let bytes = "";
  spend(10 * size);
  for (let index = 0; index < size; index++) {
    const rank = isLittleEndian ? index : size - 1 - index;
    bytes += String.fromCharCode(rank < 8 ? scratch.getUint8(rank) : extension);
  }
  return bytes;
}

export function packsize(text: LuaValue): number {
  const format = new PackFormat(checkString(text, 1));
  let total = 0;
  while (format.advance(total)) {
    if (format.kind === "counted" || format.kind === "terminated") throw new ArgumentError(1, "variable-length format");
    total += format.padding + format.size;
    if (total > MAX_PACKED_BYTES) throw new ArgumentError(1, "format result too large");
  }
  return total;
}

export function unpack(text: LuaValue, given: LuaValue, init: LuaValue): LuaValue[] {
  const format = new PackFormat(checkString(text, 1));
  const data = checkString(given, 2);
  let offset = startOffset(optionalIndex(init, 3, 1), data.length);
  if (offset > data.length) throw new ArgumentError(3, "initial position out of string");
  const values: LuaValue[] = [];
  while (format.advance(offset)) {
    const start = offset + format.padding;
    offset = start + format.size;
    if (offset > data.length) throw new ArgumentError(2, "data string too short");
    allocate(16);
    if (format.kind === "fixed") {
      values.push(substring(data, start, offset));
    } else if (format.kind === "counted") {
      const length = Number(unpackNumber(format, data, start));
      if (length < 0 || offset + length > data.length) throw new ArgumentError(2, "data string too short");
      values.push(substring(data, offset, offset + length));
      offset += length;
    } else if (format.kind === "terminated") {
      offset = data.indexOf("\0", start) + 1;
      spend(((offset || data.length) - start) >> 3);
      if (offset === 0) throw new ArgumentError(2, "unfinished string for format 'z'");
      values.push(substring(data, start, offset - 1));
    } else if (format.kind !== "padding" && format.kind !== "none") {
      values.push(unpackNumber(format, data, start));
    }
  }
  reserveResults(values.push(offset + 1), "stack overflow (too many results)");
  return values;
}

function unpackNumber({ kind, size, isLittleEndian }: PackFormat, data: string, start: number): LuaNumber {
  const lowest = isLittleEndian ? start : start + size - 1;
  const step = isLittleEndian ? 1 : -1;
  const extension = kind === "signed" && byteAt(data, lowest + step * (Math.min(size, 8) - 1)) >= 0x80 ? 0xff : 0;
  for (let rank = 0; rank < 8; rank++)
    scratch.setUint8(rank, rank < size ? byteAt(data, lowest + step * rank) : extension);
  if (kind === "float") return float(size === 4 ? scratch.getFloat32(0, true) : scratch.getFloat64(0, true));
  for (let rank = 8; rank < size; rank++) {
    if (byteAt(data, lowest + step * rank) !== extension)
      throw libraryError(`${size}-byte integer does not fit into Lua Integer`);
  }
  if (size > SAFE_BYTES) return integer(scratch.getBigInt64(0, true));
  return scratch.getInt32(4, true) * 2 ** 32 + scratch.getUint32(0, true);
}
