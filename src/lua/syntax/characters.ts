/** Classes of byte, as C's "C" locale has them. Each is false for the NaN that `byteAt` gives past the end. */

/**
 * V8 holds strings in many forms, and stops inlining `text.charCodeAt` at a place that has seen more than four, which
 * makes a scan several times slower. Naming the method outright avoids that.
 */
export function byteAt(text: string, offset: number): number {
  return String.prototype.charCodeAt.call(text, offset);
}

/** `text.length` suffers in the same way, unless V8 can tell that it has a string. */
export function lengthOf(text: string): number {
  // biome-ignore lint/style/useTemplate: a template is not seen through
  return ("" + text).length;
}

export function isDigit(code: number): boolean {
  return code >= 0x30 && code <= 0x39;
}

export function isLetter(code: number): boolean {
  return (code | 0x20) >= 0x61 && (code | 0x20) <= 0x7a;
}

export function isHexDigit(code: number): boolean {
  return isDigit(code) || ((code | 0x20) >= 0x61 && (code | 0x20) <= 0x66);
}

export function isSpace(code: number): boolean {
  return code === 0x20 || (code >= 0x09 && code <= 0x0d);
}

export function isLineBreak(code: number): boolean {
  return code === 0x0a || code === 0x0d;
}

export function isNameStart(code: number): boolean {
  return isLetter(code) || code === 0x5f;
}

export function isNamePart(code: number): boolean {
  return isNameStart(code) || isDigit(code);
}
