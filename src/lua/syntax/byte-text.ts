/** A byte string is a JS string that holds one byte a character: the form of all Lua source and Lua strings. */

import { byteAt } from "./characters.ts";

const encoder = new TextEncoder();
const lossyDecoder = new TextDecoder("utf-8", { ignoreBOM: true });
const strictDecoder = new TextDecoder("utf-8", { ignoreBOM: true, fatal: true });
const NOT_ASCII = /[\u0080-\uffff]/;

/** Few enough arguments for any engine's stack. */
const CHUNK_BYTES = 4096;

export function isAscii(text: string): boolean {
  return !NOT_ASCII.test(text);
}

export function bytesToByteString(bytes: Uint8Array): string {
  if (bytes.length <= CHUNK_BYTES) return Reflect.apply(String.fromCharCode, undefined, bytes);
  let byteString = "";
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
    byteString += bytesToByteString(bytes.subarray(start, start + CHUNK_BYTES));
  }
  return byteString;
}

export function byteStringToBytes(byteString: string): Uint8Array {
  const bytes = new Uint8Array(byteString.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = byteAt(byteString, index);
  return bytes;
}

/** Encodes as UTF-8. */
export function textToByteString(text: string): string {
  return isAscii(text) ? text : bytesToByteString(encoder.encode(text));
}

/** Decodes UTF-8, with U+FFFD for whatever is not. */
export function byteStringToText(byteString: string): string {
  return isAscii(byteString) ? byteString : lossyDecoder.decode(byteStringToBytes(byteString));
}

/** Decodes UTF-8, or gives `undefined` if the bytes are anything else. */
export function byteStringToTextStrict(byteString: string): string | undefined {
  if (isAscii(byteString)) return byteString;
  try {
    return strictDecoder.decode(byteStringToBytes(byteString));
  } catch {
    return undefined;
  }
}

/** The bytes of one code point in Lua's wider UTF-8, which allows surrogates and reaches 2^31 - 1. */
export function codePointToByteString(codePoint: number): string {
  if (codePoint < 0x80) return String.fromCharCode(codePoint);
  let tail = "";
  let rest = codePoint;
  do {
    tail = String.fromCharCode(0x80 | (rest & 0x3f)) + tail;
    rest >>>= 6;
  } while (rest >= 0x40 >> tail.length);
  return String.fromCharCode(((0xff80 >> tail.length) & 0xff) | rest) + tail;
}
