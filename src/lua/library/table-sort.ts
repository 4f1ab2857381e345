/**
 * `table.sort`, as a merge sort that can pause between comparisons. A comparator can see their order, so that must not
 * depend on the JavaScript engine.
 *
 * The sort is stable, and works on a copy: a comparator that fails leaves the list as it was.
 */
import { index, setIndex } from "../runtime/access.ts";
import { callOften } from "../runtime/call-now.ts";
import { lessThan } from "../runtime/compare.ts";
import { ArgumentError, libraryError } from "../runtime/errors.ts";
import type { Frame } from "../runtime/frame.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { native } from "../runtime/native.ts";
import { ELEMENT_BYTES, trimmed } from "../runtime/table.ts";
import { mustPause, saveFrame } from "../runtime/unwind.ts";
import { isTruthy, type LuaFunction, type LuaValue, NO_VALUES, type Results } from "../runtime/value.ts";
import { checkFunction } from "./arguments.ts";
import { checkList, isPlainTable, lengthOf } from "./list-access.ts";

const MAX_LENGTH = 2 ** 31 - 2;
const COMPARISON_FUEL = 12;
const COPY_FUEL = 4;
/** Lua sorts a list this short with any comparator, however inconsistent. */
const LONGEST_UNCHECKED = 3;
const MOVES_BETWEEN_PAUSES = 2048;
const COMPARATOR = "a table.sort comparator";

type Order = (left: LuaValue, right: LuaValue) => LuaValue;

/** Runs of `width` in `source` are being merged into `target`, from its `position` and the left run's `left`. */
interface Progress {
  source: LuaValue[];
  target: LuaValue[];
  width: number;
  position: number;
  left: number;
}

type Saved = [LuaValue, LuaFunction | undefined, LuaValue[], LuaValue[], number, number, number];

export const sort: LuaFunction = native(
  "table.sort",
  (list, order) => {
    checkList(list, 1, "__index", "__newindex", "__len");
    const count = Number(lengthOf(list));
    if (count <= 1) return NO_VALUES;
    if (count > MAX_LENGTH) throw new ArgumentError(1, "array too big");
    const comparator = order === undefined ? undefined : checkFunction(order, 2);
    allocate(ELEMENT_BYTES * count);
    const values = readAll(list, count);
    return proceed(list, comparator, { source: values, target: values.slice(), width: 1, position: 0, left: 0 });
  },
  {
    resume({ slots }: Frame): Results {
      const [list, comparator, source, target, width, position, left] = slots as Saved;
      return proceed(list, comparator, { source, target, width, position, left });
    },
  },
);

function proceed(list: LuaValue, comparator: LuaFunction | undefined, progress: Progress): Results {
  const count = progress.source.length;
  const mergeSome = (isBefore: Order): void => {
    merge(progress, isBefore);
    const sorted = progress.source;
    const isChecked = comparator !== undefined && progress.width >= count && count > LONGEST_UNCHECKED;
    if (isChecked && isTruthy(isBefore(sorted[count - 1], sorted[0])))
      throw libraryError("invalid order function for sorting");
  };
  for (;;) {
    if (comparator === undefined) mergeSome(lessThan);
    else callOften(COMPARATOR, comparator, mergeSome);
    if (progress.width >= count) break;
    const { source, target, width, position, left } = progress;
    if (mustPause(0)) return saveFrame(sort, 0, [list, comparator, source, target, width, position, left]);
  }
  writeAll(list, progress.source);
  return NO_VALUES;
}

/** Makes some progress. The sort is over once one run is as wide as the list. */
function merge(progress: Progress, isBefore: Order): void {
  const count = progress.source.length;
  for (let moves = MOVES_BETWEEN_PAUSES; moves > 0 && progress.width < count; ) {
    const { source, target, width } = progress;
    let { position, left } = progress;
    const middle = Math.min((position & -(2 * width)) + width, count);
    const end = Math.min(middle + width, count);
    const stop = Math.min(end, position + moves);
    let right = middle + position - left;
    moves -= stop - position;
    spend(COMPARISON_FUEL * (stop - position));
    for (; position < stop; position++) {
      const takesRight = left === middle || (right < end && isTruthy(isBefore(source[right], source[left])));
      target[position] = source[takesRight ? right++ : left++];
    }
    progress.position = position === count ? 0 : position;
    progress.left = position === end ? progress.position : left;
    if (position < count) continue;
    progress.source = target;
    progress.target = source;
    progress.width *= 2;
  }
}

function readAll(list: LuaValue, count: number): LuaValue[] {
  spend(COPY_FUEL * count);
  if (isPlainTable(list)) return list.array.slice(1);
  return Array.from({ length: count }, (_, offset) => index(list, offset + 1));
}

function writeAll(list: LuaValue, values: readonly LuaValue[]): void {
  // The comparator may have changed the list.
  if (isPlainTable(list) && list.length === values.length) {
    list.willRewrite();
    for (let offset = 0; offset < values.length; offset++) list.array[offset + 1] = values[offset];
    trimmed(list.array);
  } else {
    for (let offset = 0; offset < values.length; offset++) setIndex(list, offset + 1, values[offset]);
  }
}
