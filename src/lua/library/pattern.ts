/**
 * Compiles a Lua pattern to a chain of steps.
 *
 * Lua notices that a pattern is malformed only when a match gets that far, so a fault becomes a step too.
 */
import { allocate, spend } from "../runtime/meter.ts";
import { isDigit } from "../syntax/characters.ts";
import { cached } from "./bounded-cache.ts";
import {
  ANY_BYTE,
  areDisjoint,
  type ByteSet,
  bracketSet,
  escapeSet,
  literalSet,
  NO_BYTE,
  unionOf,
} from "./byte-sets.ts";

export const MAX_CAPTURES = 32;
const STEP_BYTES = 256;
const STEP_FUEL = 1000;

export type StepKind =
  | "one"
  | "optional"
  | "longest"
  /** As `longest`, where giving a byte back could never help. */
  | "all"
  | "shortest"
  | "mark"
  | "balanced"
  | "frontier"
  | "backReference"
  | "atEnd"
  | "fault"
  | "done";

export class Step {
  kind: StepKind;
  readonly set: ByteSet;
  /** The least count of a repetition, a mark's or a capture's number, or the byte that closes a balanced run. */
  readonly operand: number;
  fault = "";
  next: Step = this;
  /** A match from this step on begins with one of these bytes, or else at the end of the subject. */
  firstBytes: ByteSet = ANY_BYTE;

  constructor(kind: StepKind, set: ByteSet = ANY_BYTE, operand = 0) {
    this.kind = kind;
    this.set = set;
    this.operand = operand;
  }
}

export type CaptureKind = "text" | "position" | "unfinished";

export interface Pattern {
  readonly first: Step;
  readonly isAnchored: boolean;
  /** Capture n runs from mark 2n to mark 2n + 1. */
  readonly captures: readonly CaptureKind[];
  /** Whether `find` takes the pattern for plain text. */
  readonly isPlain: boolean;
}

export const compilePattern: (text: string) => Pattern = cached((text) => {
  allocate(STEP_BYTES * text.length);
  spend(STEP_FUEL * (text.length + 1));
  return new PatternCompiler(text).compile();
});

class PatternCompiler {
  readonly #text: string;
  readonly #captures: CaptureKind[] = [];
  #position = 0;

  constructor(text: string) {
    this.#text = text;
  }

  compile(): Pattern {
    const isAnchored = this.#accept("^");
    const steps = [this.#step()];
    while (!["done", "fault"].includes(steps[steps.length - 1].kind)) steps.push(this.#step());
    const first = steps.reduceRight((next, step) => link(step, next));
    return { first, isAnchored, captures: this.#captures, isPlain: !/[$%(*+\-.?[^]/.test(this.#text) };
  }

  #accept(expected: string): boolean {
    if (!this.#text.startsWith(expected, this.#position)) return false;
    this.#position += expected.length;
    return true;
  }

  #takeByte(): number {
    return this.#text.charCodeAt(this.#position++);
  }

  #step(): Step {
    const left = this.#text.length - this.#position;
    if (left === 0) return new Step("done");
    if (left === 1 && this.#accept("$")) return new Step("atEnd");
    if (this.#accept("(")) return this.#openCapture();
    if (this.#accept(")")) return this.#closeCapture();
    if (this.#accept("[")) return this.#bracket((set) => this.#repetition(set));
    if (this.#accept(".")) return this.#repetition(ANY_BYTE);
    if (!this.#accept("%")) return this.#repetition(literalSet(this.#takeByte()));
    if (left === 1) return fault("malformed pattern (ends with '%')");
    if (this.#accept("f[")) return this.#bracket((set) => new Step("frontier", set));
    if (this.#accept("f")) return fault("missing '[' after '%f' in pattern");
    if (this.#accept("b")) {
      if (left < 4) return fault("malformed pattern (missing arguments to '%b')");
      return new Step("balanced", literalSet(this.#takeByte()), this.#takeByte());
    }
    const byte = this.#takeByte();
    return isDigit(byte) ? this.#backReference(byte - 0x30) : this.#repetition(escapeSet(byte));
  }

  #repetition(set: ByteSet): Step {
    if (this.#accept("*")) return new Step("longest", set, 0);
    if (this.#accept("+")) return new Step("longest", set, 1);
    if (this.#accept("-")) return new Step("shortest", set);
    return new Step(this.#accept("?") ? "optional" : "one", set);
  }

  #bracket(stepFor: (set: ByteSet) => Step): Step {
    const start = this.#position;
    this.#accept("^");
    // A `]` in first place is a member.
    do {
      if (this.#position >= this.#text.length) return fault("malformed pattern (missing ']')");
      this.#position += this.#text[this.#position] === "%" ? 2 : 1;
    } while (!this.#accept("]"));
    return stepFor(bracketSet(this.#text.slice(start, this.#position - 1)));
  }

  #openCapture(): Step {
    const capture = this.#captures.length;
    if (capture === MAX_CAPTURES) return fault("too many captures");
    this.#captures.push(this.#accept(")") ? "position" : "unfinished");
    return new Step("mark", ANY_BYTE, 2 * capture);
  }

  #closeCapture(): Step {
    const capture = this.#captures.lastIndexOf("unfinished");
    if (capture < 0) return fault("invalid pattern capture");
    this.#captures[capture] = "text";
    return new Step("mark", ANY_BYTE, 2 * capture + 1);
  }

  #backReference(number: number): Step {
    const kind = this.#captures[number - 1] ?? "unfinished";
    if (kind === "unfinished") return fault(`invalid capture index %${number}`);
    // A position is equal to no text.
    return kind === "text" ? new Step("backReference", ANY_BYTE, number - 1) : new Step("one", NO_BYTE);
  }
}

function fault(message: string): Step {
  const step = new Step("fault");
  step.fault = message;
  return step;
}

function link(step: Step, next: Step): Step {
  step.next = next;
  step.firstBytes = firstBytesOf(step);
  if (step.kind === "longest" && (cannotFail(next) || areDisjoint(step.set, next.firstBytes))) step.kind = "all";
  return step;
}

function firstBytesOf({ kind, set, operand, next }: Step): ByteSet {
  if (kind === "mark") return next.firstBytes;
  if (kind === "atEnd") return NO_BYTE;
  if (kind === "done" || kind === "fault" || kind === "backReference") return ANY_BYTE;
  const mayBeEmpty = kind === "optional" || kind === "shortest" || (kind === "longest" && operand === 0);
  if (!mayBeEmpty) return set;
  return next.firstBytes === ANY_BYTE ? ANY_BYTE : unionOf(set, next.firstBytes);
}

function cannotFail(step: Step): boolean {
  return step.kind === "mark" ? cannotFail(step.next) : step.kind === "done";
}
