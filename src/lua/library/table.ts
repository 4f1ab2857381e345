import { index, setIndex } from "../runtime/access.ts";
import { equals } from "../runtime/compare.ts";
import { ArgumentError, libraryError } from "../runtime/errors.ts";
import { allocate, spend } from "../runtime/meter.ts";
import { type LibraryModule, natives } from "../runtime/native.ts";
import { MAX_INTEGER } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import { plainText, STRING_BYTES } from "../runtime/to-text.ts";
import { type LuaInteger, type LuaValue, NO_VALUES, type Results, typeName } from "../runtime/value.ts";
import { lengthOf as stringLength } from "../syntax/characters.ts";
import { checkInteger, optionalInteger, optionalString } from "./arguments.ts";
import { checkList, ELEMENT_FUEL, isPlainTable, lengthOf, plus } from "./list-access.ts";
import { reserveResults } from "./results.ts";
import { LONGEST_FLAT_SUM } from "./substring.ts";
import { sort } from "./table-sort.ts";
import { TextBuilder } from "./text-builder.ts";

function insert(...args: LuaValue[]): Results {
  const list = args[0];
  if (args.length === 2 && args[1] !== undefined && isPlainTable(list)) list.append(args[1]);
  else insertAnywhere(list, args.length, args[1], args[2]);
  return NO_VALUES;
}

function insertAnywhere(list: LuaValue, argumentCount: number, second: LuaValue, third: LuaValue): void {
  checkList(list, 1, "__index", "__newindex", "__len");
  const end = plus(lengthOf(list), 1);
  if (argumentCount !== 2 && argumentCount !== 3) throw libraryError("wrong number of arguments to 'insert'");
  const position = argumentCount === 2 ? end : checkInteger(second, 2);
  if (argumentCount === 3 && (position < 1 || position > end)) throw new ArgumentError(2, "position out of bounds");
  if (isPlainTable(list) && position < end) {
    spend(30 + ((list.length - Number(position)) >> 2));
    list.willRewrite();
    list.array.splice(Number(position), 0, third);
    // The new last element goes in by `append`, which looks after the keys that follow it.
    list.append(list.array.pop());
  } else {
    for (let to = end; to > position; to = plus(to, -1)) copyElement(list, plus(to, -1), list, to);
    setIndex(list, position, argumentCount === 2 ? second : third);
  }
}

function remove(list: LuaValue, given: LuaValue): LuaValue {
  if (given !== undefined || !isPlainTable(list)) return removeAnywhere(list, given);
  const last = list.array[list.length];
  list.set(list.length, undefined);
  return last;
}

function removeAnywhere(list: LuaValue, given: LuaValue): LuaValue {
  checkList(list, 1, "__index", "__newindex", "__len");
  const size = lengthOf(list);
  let position = optionalInteger(given, 2, size);
  if (position !== size && (position < 1 || plus(position, -1) > size)) {
    throw new ArgumentError(2, "position out of bounds");
  }
  if (isPlainTable(list) && position < size) {
    spend(30 + ((list.length - Number(position)) >> 2));
    list.willRewrite();
    return removeAt(list.array, Number(position));
  }
  const removed = index(list, position);
  for (; position < size; position = plus(position, 1)) copyElement(list, plus(position, 1), list, position);
  setIndex(list, position, undefined);
  return removed;
}

function removeAt(array: LuaValue[], position: number): LuaValue {
  if (position !== 1) return array.splice(position, 1)[0];
  // V8 can shift a list without moving its elements.
  const removed = array[1];
  array[1] = array[0];
  array.shift();
  return removed;
}

function copyElement(source: LuaValue, from: LuaInteger, target: LuaValue, to: LuaInteger): void {
  spend(typeof from === "bigint" || typeof to === "bigint" ? 10 * ELEMENT_FUEL : ELEMENT_FUEL);
  if (isPlainTable(source) && isPlainTable(target)) {
    target.set(to, source.get(from));
  } else {
    spend(5 * ELEMENT_FUEL);
    setIndex(target, to, index(source, from));
  }
}

function move(source: LuaValue, from: LuaValue, through: LuaValue, to: LuaValue, other: LuaValue): LuaValue {
  const first = checkInteger(from, 2);
  const last = checkInteger(through, 3);
  const destination = checkInteger(to, 4);
  const target = other ?? source;
  checkList(source, 1, "__index");
  checkList(target, other === undefined ? 1 : 5, "__newindex");
  if (last < first) return target;
  const span = spanOfMove(first, last, destination);
  const isBackwards = destination > first && destination <= last && equals(source, target);
  const step = isBackwards ? -1 : 1;
  let read = isBackwards ? last : first;
  let write = isBackwards ? plus(destination, span) : destination;
  for (let left = Number(span); left >= 0; left--) {
    copyElement(source, read, target, write);
    read = plus(read, step);
    write = plus(write, step);
  }
  return target;
}

function spanOfMove(first: LuaInteger, last: LuaInteger, destination: LuaInteger): LuaInteger {
  if (typeof first === "number" && typeof last === "number" && typeof destination === "number")
    return plus(last, 0 - first);
  const span = BigInt(last) - BigInt(first);
  if (span >= MAX_INTEGER) throw new ArgumentError(3, "too many elements to move");
  if (BigInt(destination) + span > MAX_INTEGER) throw new ArgumentError(4, "destination wrap around");
  return span;
}

function concat(list: LuaValue, between: LuaValue, from: LuaValue, through: LuaValue): string {
  checkList(list, 1, "__index", "__len");
  const size = lengthOf(list);
  const separator = optionalString(between, 2, "");
  const first = optionalInteger(from, 3, 1);
  const last = optionalInteger(through, 4, size);
  if (first > last) return "";
  if (isPlainTable(list) && first >= 0 && last <= size) {
    return joinElements(list.array, Number(first), Number(last), separator);
  }
  const output = new TextBuilder();
  for (let position = first; ; position = plus(position, 1)) {
    spend(ELEMENT_FUEL);
    output.add(elementText(index(list, position), position));
    if (position === last) return output.finish();
    output.add(separator);
  }
}

function joinElements(array: readonly LuaValue[], first: number, last: number, separator: string): string {
  const count = last - first + 1;
  const texts = new Array<string>(count);
  let bytes = separator.length * (count - 1);
  spend(40 + 15 * count);
  for (let offset = 0; offset < count; offset++) {
    const element = array[first + offset];
    texts[offset] = typeof element === "string" ? element : elementText(element, first + offset);
    bytes += stringLength(texts[offset]);
  }
  allocate(STRING_BYTES + bytes);
  if (bytes > LONGEST_FLAT_SUM) return texts.join(separator);
  let joined = texts[0];
  for (let offset = 1; offset < count; offset++) joined += separator + texts[offset];
  return joined;
}

function elementText(element: LuaValue, position: LuaInteger): string {
  const text = plainText(element);
  if (text !== undefined) return text;
  throw libraryError(`invalid value (${typeName(element)}) at index ${position} in table for 'concat'`);
}

function pack(...values: LuaValue[]): LuaTable {
  const table = LuaTable.ofArray([undefined, ...values]);
  table.set("n", values.length, true);
  return table;
}

function unpack(list: LuaValue, from: LuaValue, through: LuaValue): Results {
  const first = optionalInteger(from, 2, 1);
  const last = through === undefined ? lengthOf(list) : checkInteger(through, 3);
  if (first > last) return NO_VALUES;
  const count = typeof first === "number" && typeof last === "number" ? last - first : BigInt(last) - BigInt(first);
  reserveResults(Number(count) + 1, "too many results to unpack");
  if (isPlainTable(list) && first >= 0 && last <= list.length) return list.array.slice(Number(first), Number(last) + 1);
  const values: LuaValue[] = [];
  for (let offset = 0; offset <= count; offset++) {
    spend(ELEMENT_FUEL);
    values.push(index(list, plus(first, offset)));
  }
  return values;
}

export const tableModule: LibraryModule = {
  name: "table",
  fields: { ...natives("table", { concat, insert, move, pack, remove, unpack }), sort },
};
