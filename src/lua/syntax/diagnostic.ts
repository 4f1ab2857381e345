import { byteStringToText } from "./byte-text.ts";

/** A fault in source, as data. All of its strings are ordinary text, not bytes. */
export interface Diagnostic {
  chunkName: string;
  line: number;
  /** Counted in code points, from 1. */
  column: number;
  /** Code points of `sourceLine` at fault; at least 1. */
  length: number;
  message: string;
  hint?: string;
  sourceLine: string;
}

export class CompileError extends Error {
  override readonly name = "CompileError";
  readonly code = "COMPILE_ERROR";
  readonly diagnostics: readonly Diagnostic[];

  constructor(diagnostics: readonly Diagnostic[]) {
    super(diagnostics.map(renderDiagnostic).join("\n"));
    this.diagnostics = diagnostics;
  }
}

export const BYTE_ORDER_MARK = "\xef\xbb\xbf";

const LINE_BREAK = /\r\n|\n\r|\n|\r/g;
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/u;
const DOUBLE_WIDTH =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\u{20000}-\u{3fffd}]/u;
const SHOWN_BEFORE = 80;
const SHOWN_IN_ALL = 140;

/** `source` is a byte string and `start` and `end` are offsets into it; the other strings are text. */
export function makeDiagnostic(
  source: string,
  chunkName: string,
  start: number,
  end: number,
  message: string,
  hint?: string,
): Diagnostic {
  const place = findLine(source, (_line, lineEnd) => lineEnd >= start);
  const countBetween = (from: number, to: number): number => [...byteStringToText(source.slice(from, to))].length;
  return {
    chunkName,
    line: place.line,
    column: countBetween(place.start, start) + 1,
    length: Math.max(1, countBetween(start, Math.min(end, place.end))),
    message,
    ...(hint === undefined ? {} : { hint }),
    sourceLine: byteStringToText(source.slice(place.start, place.end)),
  };
}

/** The text of a line of `source`, a byte string; empty if it has no such line. */
export function sourceLineAt(source: string, line: number): string {
  const place = findLine(source, (candidate) => candidate === line);
  return place.line === line ? byteStringToText(source.slice(place.start, place.end)) : "";
}

/** Text that cannot steer a terminal, on one line. */
function printable(text: string): string {
  return text.replaceAll("\t", "    ").replace(UNPRINTABLE, "\ufffd");
}

function renderDiagnostic({ chunkName, line, column, length, message, hint, sourceLine }: Diagnostic): string {
  const characters = [...sourceLine];
  const first = characters.length > SHOWN_IN_ALL ? Math.max(0, column - 1 - SHOWN_BEFORE) : 0;
  const last = first + SHOWN_IN_ALL;
  const show = (from: number, to: number): string => printable(characters.slice(from, to).join(""));
  const lead = first > 0 ? "..." : "";
  const indent = " ".repeat(lead.length + widthOf(show(first, column - 1)));
  const carets = "^".repeat(Math.max(1, widthOf(show(column - 1, Math.min(last, column - 1 + length)))));
  const lines = [
    printable(`${chunkName}:${line}:${column}: ${message}`),
    `  ${line} | ${lead}${show(first, last)}${last < characters.length ? "..." : ""}`,
    `  ${" ".repeat(String(line).length)} | ${indent}${carets}`,
  ];
  if (hint !== undefined) lines.push(`  hint: ${printable(hint)}`);
  return lines.join("\n");
}

function widthOf(text: string): number {
  let width = 0;
  for (const character of text) {
    if (!ZERO_WIDTH.test(character)) width += DOUBLE_WIDTH.test(character) ? 2 : 1;
  }
  return width;
}

/** The first line that is wanted, or else the last. */
function findLine(
  source: string,
  isWanted: (line: number, end: number) => boolean,
): { line: number; start: number; end: number } {
  let line = 1;
  let start = source.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0;
  for (const lineBreak of source.matchAll(LINE_BREAK)) {
    if (isWanted(line, lineBreak.index)) return { line, start, end: lineBreak.index };
    line++;
    start = lineBreak.index + lineBreak[0].length;
  }
  return { line, start, end: source.length };
}
