/**
 * `table.sort`. A comparator can see the order of comparisons, and that must not depend on the JavaScript engine, so
 * the engine's own sort is used only where nothing can be seen: on plain numbers or strings, with no comparator.
 *
 * The sort is stable, and works on a copy: a comparator that fails leaves the list as it was.
 */
import { index, setIndex } from "../runtime/access.ts";
import { callOften } from "../runtime/call-now.ts";
import { lessThan } from "../runtime/compare.ts";
import { ArgumentError, libraryError } from "../runtime/errors.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { ELEMENT_BYTES, trimmed } from "../runtime/table.ts";
import { isTruthy, type LuaValue, NO_VALUES, type Results } from "../runtime/value.ts";
import { checkFunction } from "./arguments.ts";
import { checkList, ELEMENT_FUEL, isPlainTable, lengthOf } from "./list-access.ts";

const MAX_LENGTH = 2 ** 31 - 2;
const COMPARISON_FUEL = 12;
/** Lua sorts a list this short with any comparator, however inconsistent. */
const LONGEST_UNCHECKED = 3;
/** Below this length, setting up the engine's sort costs more than it saves. */
const SHORTEST_FOR_ENGINE = 32;

type Order = (left: LuaValue, right: LuaValue) => LuaValue;

export function sort(list: LuaValue, order: LuaValue): Results {
  checkList(list, 1, "__index", "__newindex", "__len");
  const count = Number(lengthOf(list));
  if (count <= 1) return NO_VALUES;
  if (count > MAX_LENGTH) throw new ArgumentError(1, "array too big");
  const comparator = order === undefined ? undefined : checkFunction(order, 2);
  allocate(ELEMENT_BYTES * count);
  const values = readAll(list, count);
  let sorted: ArrayLike<LuaValue> = values;
  if (comparator === undefined) {
    sorted = sortByEngine(values) ?? mergeSort(values, lessThan);
  } else {
    callOften("a table.sort comparator", comparator, (isBefore) => {
      mergeSort(values, isBefore);
      if (count > LONGEST_UNCHECKED && isTruthy(isBefore(values[count - 1], values[0]))) {
        throw libraryError("invalid order function for sorting");
      }
    });
  }
  writeAll(list, sorted);
  return NO_VALUES;
}

function readAll(list: LuaValue, count: number): LuaValue[] {
  spend(ELEMENT_FUEL * count);
  if (isPlainTable(list)) return list.array.slice(1);
  return Array.from({ length: count }, (_, offset) => index(list, offset + 1));
}

function writeAll(list: LuaValue, values: ArrayLike<LuaValue>): void {
  // The comparator may have changed the list.
  if (isPlainTable(list) && list.length === values.length) {
    list.willRewrite();
    for (let offset = 0; offset < values.length; offset++) list.array[offset + 1] = values[offset];
    trimmed(list.array);
  } else {
    for (let offset = 0; offset < values.length; offset++) setIndex(list, offset + 1, values[offset]);
  }
}

function sortByEngine(values: LuaValue[]): ArrayLike<LuaValue> | undefined {
  if (values.length < SHORTEST_FOR_ENGINE) return undefined;
  const rounds = Math.ceil(Math.log2(values.length));
  if (values.every((value): value is number => typeof value === "number" && !Number.isNaN(value))) {
    spend(5 * values.length * rounds);
    return new Float64Array(values).sort();
  }
  if (!values.every((value) => typeof value === "string")) return undefined;
  spend(rounds * values.reduce((fuel, text) => fuel + 2 * COMPARISON_FUEL + (text.length >> 3), 0));
  return values.sort();
}

function mergeSort(values: LuaValue[], isBefore: Order): LuaValue[] {
  sortInto(values, values.slice(), 0, values.length, isBefore);
  return values;
}

/** Sorts a range of `target`. `spare` holds the same values in that range, and is left in any order. */
function sortInto(target: LuaValue[], spare: LuaValue[], start: number, end: number, isBefore: Order): void {
  const middle = (start + end) >>> 1;
  if (middle - start > 1) sortInto(spare, target, start, middle, isBefore);
  if (end - middle > 1) sortInto(spare, target, middle, end, isBefore);
  let left = start;
  let right = middle;
  let position = start;
  while (left < middle && right < end) {
    spend(COMPARISON_FUEL);
    target[position++] = isTruthy(isBefore(spare[right], spare[left])) ? spare[right++] : spare[left++];
  }
  while (left < middle) target[position++] = spare[left++];
  while (right < end) target[position++] = spare[right++];
}
