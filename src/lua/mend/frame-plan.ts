/** How a frame that stands at a point of the old source is laid out in the new. One plan serves every such frame. */
import { type Statement, variablesAt } from "../compiler/ir.ts";
import { AMBIGUOUS, GONE } from "./align.ts";
import type { Comparison, Pair } from "./comparison.ts";
import type { Local, Outline } from "./outline.ts";

export type Store = Statement & { op: "store" };

export interface SlotPlan {
  /** Absent for a temporary. */
  readonly local: Local | undefined;
  readonly isCell: boolean;
  /** The old frame's slot, or -1 if the local has only now come into scope. */
  readonly source: number;
}

export interface FramePlan {
  readonly pair: Pair;
  readonly point: number;
  readonly slots: readonly SlotPlan[];
  /** What the new source stores before the point, and the old never did. */
  readonly skipped: readonly Store[];
}

interface Live {
  readonly slot: number;
  readonly local: Local | undefined;
  readonly isCell: boolean;
  readonly isClosable: boolean;
  /** A local's name, or how a temporary was computed. */
  readonly text: string;
}

export function planFrame(comparison: Comparison, from: number, oldPoint: number): FramePlan {
  const pair = comparison.pairOf(from);
  const { before, after, partners } = pair;
  const call = before.ir.points[oldPoint - 1].name.replace(/#\d+$/, "");
  const refuse = (reason: string): never => {
    throw comparison.before.mismatch(`it waits in ${call}, ${reason}`, from, oldPoint);
  };
  const oldEntry = before.entryOfPoint[oldPoint];
  const entry = partners[oldEntry];
  if (entry === GONE) refuse("which the new source no longer has there, or which now asks for something else");
  if (entry === AMBIGUOUS) refuse("and the new source leaves in doubt which of its calls that is");
  const moved = findMovedCall(pair, oldEntry, entry);
  if (moved !== undefined) refuse(`and ${moved} has moved past it, so would be skipped or repeated`);

  const point = after.entryOfPoint.indexOf(entry);
  const [olds, news] = [liveAt(before, oldPoint), liveAt(after, point)];
  const sources = news.map((live) => sourceOf(live, olds, news, pair));
  if (news.some(({ local }, slot) => local === undefined && sources[slot] < 0))
    refuse("inside a `for` or an expression that has been edited where it was already evaluated");
  const oldClosables = olds.filter(({ isClosable }) => isClosable).map(({ slot }) => slot);
  if (oldClosables.join() !== sources.filter((_, slot) => news[slot].isClosable).join())
    refuse("where the new source has other `<close>` variables or `for` loops open");
  const slots = news.map(({ local, isCell }, slot) => ({ local, isCell, source: sources[slot] }));
  return { pair, point, slots, skipped: newStores(pair, entry) };
}

/** The new stores among the function's outermost statements, up to an entry. */
export function newStores({ before, after }: Pair, end: number): Store[] {
  const known = new Set(before.entries.map(({ identity }) => identity));
  return after.entries
    .slice(0, end)
    .flatMap(({ statement, depth, identity }) =>
      statement?.op === "store" && depth === 0 && !known.has(identity) ? [statement] : [],
    );
}

function liveAt(outline: Outline, point: number): Live[] {
  const { ir, locals, closables } = outline;
  return variablesAt(ir, point).map((variable, slot) => {
    const index = ir.variables.indexOf(variable);
    const local = locals.get(index);
    const text = local?.name ?? `(${outline.temporaryAt(index, point)})`;
    return { slot, local, isCell: variable.holds === "cell", isClosable: closables.has(index), text };
  });
}

function sourceOf(live: Live, olds: readonly Live[], news: readonly Live[], { oldLocals }: Pair): number {
  const pairedWith = ({ local }: Live): Live | undefined =>
    local && olds.find((old) => old.local !== undefined && old.local === oldLocals.get(local));
  const paired = pairedWith(live);
  if (paired !== undefined) return paired.slot;
  const rivals = news.filter((each) => each.text === live.text && pairedWith(each) === undefined);
  const candidates = olds.filter((old) => old.text === live.text && !news.some((each) => pairedWith(each) === old));
  return candidates.length === rivals.length ? candidates[rivals.indexOf(live)].slot : -1;
}

/** A call that has left one side of the waiting point and appeared on the other. */
function findMovedCall({ before, after }: Pair, oldEntry: number, entry: number): string | undefined {
  const gains = new Map<string, [earlier: number, later: number]>();
  const tally = ({ entries }: Outline, middle: number, amount: number): void => {
    for (const [index, { text, statement }] of entries.entries()) {
      if (statement?.op !== "call" || index === middle) continue;
      const gain = gains.get(text) ?? [0, 0];
      gain[Number(index > middle)] += amount;
      gains.set(text, gain);
    }
  };
  tally(before, oldEntry, -1);
  tally(after, entry, 1);
  for (const { text, statement } of before.entries) {
    const [earlier, later] = gains.get(text) ?? [0, 0];
    if (statement?.op !== "call" || earlier * later >= 0) continue;
    return `the call on line ${before.ir.points[statement.point - 1].line}`;
  }
  return undefined;
}
