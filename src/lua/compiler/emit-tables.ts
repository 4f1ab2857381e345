/** Reading, writing and making tables. All operands are atoms that hold ordinary values. */
import type { EmitContext, Emitted } from "./emit-context.ts";
import { choose, isNumberTest } from "./emit-numbers.ts";
import type { IndexExpression, Statement, TableExpression } from "./ir.ts";

type Store = Statement & { op: "store" };

export function emitFieldRead(context: EmitContext, node: IndexExpression, name: string, object: Emitted): string {
  const at = context.at(node.line, [node.object]);
  if (!context.isInlining) return `(${at},index(${object.code},${context.constant({ kind: "string", value: name })}))`;
  const site = context.constant({ kind: "field", name });
  const slow = `(${at},getField(${object.code},${site}))`;
  // A method is seldom in the object itself.
  if (node.isMethod) return slow;
  const value = context.scratch();
  const guards = [hasCachedShape(object, site), `(${value}=${object.code}.slots[${site}.slot])!==undefined`];
  return choose({ guards, value }, () => slow);
}

export function emitIndexRead(context: EmitContext, node: IndexExpression, object: Emitted, key: Emitted): string {
  const slow = `(${context.at(node.line, [node.object])},index(${object.code},${key.code}))`;
  if (!context.isInlining || !mayBeIndex(key)) return slow;
  const value = context.scratch();
  const guards = [...isInArray(object, key, value), `(${value}=${value}[${key.code}])!==undefined`];
  return choose({ guards, value }, () => slow);
}

export function emitFieldWrite(
  context: EmitContext,
  node: Store,
  name: string,
  object: Emitted,
  value: Emitted,
): string {
  const at = context.at(node.line, [node.object]);
  if (!context.isInlining) {
    return `${at},setIndex(${object.code},${context.constant({ kind: "string", value: name })},${value.code},true)`;
  }
  const site = context.constant({ kind: "field", name });
  const slot = `${object.code}.slots[${site}.slot]`;
  const guards = [hasCachedShape(object, site), `${object.code}.journal===undefined`, `${slot}!==undefined`];
  return choose(
    { guards, value: `${slot}=${value.code}` },
    () => `(${at},setField(${object.code},${site},${value.code}))`,
  );
}

export function emitIndexWrite(
  context: EmitContext,
  node: Store,
  object: Emitted,
  key: Emitted,
  value: Emitted,
): string {
  const slow = `(${context.at(node.line, [node.object])},setElement(${object.code},${key.code},${value.code}))`;
  if (!context.isInlining || !mayBeIndex(key) || node.value.op === "nil") return slow;
  const array = context.scratch();
  const guards = [
    ...isInArray(object, key, array),
    `${object.code}.journal===undefined`,
    `${array}[${key.code}]!==undefined`,
    value.type === "any" ? `${value.code}!==undefined` : "",
  ];
  return choose({ guards, value: `${array}[${key.code}]=${value.code}` }, () => slow);
}

export function emitTable(context: EmitContext, { items }: TableExpression, values: readonly Emitted[]): string {
  const keys = items.flatMap(({ key }) => (key === undefined ? [] : [key]));
  const fields = values.filter((_, index) => items[index].key !== undefined);
  const elements = values.filter((_, index) => items[index].key === undefined);
  const listOf = (list: readonly Emitted[]): string =>
    list.length === 0 ? "VACANT" : `[undefined,${list.map(({ code }) => code).join(",")}]`;
  const array = elements.at(-1)?.type === "any" ? `trimmed(${listOf(elements)})` : listOf(elements);
  const shape = keys.length === 0 ? "EMPTY_SHAPE" : context.constant({ kind: "shape", keys });
  return `new LuaTable(${shape},${listOf(fields)},${array})`;
}

/**
 * Only tables have `shape` and `array`, so reading one is the type test, and V8 makes it one check of the class.
 * `?.` would be shorter, but it measures slower.
 */
export function isTableTest({ code, type }: Emitted, array: string): string {
  return type === "table"
    ? `(${array}=${code}.array)!==undefined`
    : `${code}!==undefined&&(${array}=${code}.array)!==undefined`;
}

function hasCachedShape({ code, type }: Emitted, site: string): string {
  return `${type === "table" ? "" : `${code}!==undefined&&${code}.shape!==undefined&&`}${code}.shape.id===${site}.shapeId`;
}

function isInArray(object: Emitted, key: Emitted, array: string): string[] {
  return [
    isNumberTest(key),
    isTableTest(object, array),
    key.type === "int" ? `${key.code}>=0` : `${key.code}>>>0===${key.code}`,
    `${key.code}<${array}.length`,
  ];
}

function mayBeIndex({ type }: Emitted): boolean {
  return type === "int" || type === "any";
}
