/** Reading, writing and making tables. A write is the last thing that its instruction does, so it may call anything. */
import type { IndexExpression, Statement, TableExpression } from "../compiler/ir.ts";
import { shapeOfItems } from "../interpreter/literals.ts";
import { type Access, Kind } from "../interpreter/profile.ts";
import { FieldSite } from "../runtime/fields.ts";
import { interned, type Shape } from "../runtime/shape.ts";
import { siteOf } from "../runtime/site.ts";
import { ELEMENT_BYTES } from "../runtime/table.ts";
import type { Operand } from "./arithmetic.ts";
import type { Context } from "./context.ts";
import { box, convert } from "./convert.ts";
import { ANY, TABLE, typed, type Value } from "./types.ts";

type Store = Statement & { op: "store" };

/** Up to this many, slots are copied to add one, since V8 would reserve 17 more. */
const MAX_COPIED_SLOTS = 6;

export function emitFieldRead(context: Context, node: IndexExpression, name: string, object: Value): Value {
  const field = context.prototype.program.fieldName(name);
  if (!context.isSpeculating) {
    context.at(siteOf(context.ir, node));
    return context.compute(ANY, `getField(${box(context, object)},${context.constant(field)})`);
  }
  const access = context.profile.accessOf(node);
  const route = access.route ?? undefined;
  // The globals change shape whenever one is added.
  const isGlobal = node.object.op === "upvalue" && context.ir.upvalues[node.object.index].name === "_ENV";
  if (route !== undefined && !isGlobal && object.tag === (route.length % 2 === 1 ? "table" : "string")) {
    return followRoute(context, object, name, route);
  }
  if (object.tag !== "table") return peek(context, `peekField(${box(context, object)},${context.constant(field)})`);
  const { code } = object;
  const [shape, slot] = [access.shape ?? undefined, access.slot ?? undefined];
  let where = `${context.constant(field)}.slotIn(${code}.shape)`;
  if (shape !== undefined && !isGlobal) {
    context.guard(`${code}.shape===${context.constant(shape)}`);
    where = `${shape.slotOf(name)}`;
  } else if (slot !== undefined) {
    context.guard(`${code}.shape.keys[${slot}]===${context.constant(field.name)}`);
    where = `${slot}`;
  }
  const value = context.keep(`${code}.slots[${where}]`);
  return orInherited(context, access, code, value, () => `peekInherited(${code}.metatable,${context.constant(field)})`);
}

export function emitElementRead(context: Context, node: IndexExpression, object: Value, key: Value): Value {
  const access = context.profile.accessOf(node);
  const operands = `${box(context, object)},${box(context, key)}`;
  if (context.isSpeculating && object.tag === "table" && key.tag === "int" && !access.hasLeftArray) {
    return present(context, `${object.code}.array[${key.code}]`);
  }
  // Looking up a long string spends fuel.
  context.at(siteOf(context.ir, node));
  if (!context.isSpeculating) return context.compute(ANY, `index(${operands})`);
  if (object.tag !== "table") return peek(context, `peek(${operands})`);
  const method = key.tag === "int" ? "getInteger" : key.tag === "string" ? "getString" : "get";
  const value = context.keep(`${object.code}.${method}(${box(context, key)})`);
  return orInherited(context, access, object.code, value, () => `peek(${operands})`);
}

export function emitFieldWrite(context: Context, node: Store, name: string, object: Value, value: Operand): void {
  const stored = box(context, value, value.kinds);
  const code = box(context, object);
  const site = context.constant(new FieldSite(context.prototype.program.fieldName(name)));
  const access = context.profile.accessOf(node);
  const shape = access.shape ?? undefined;
  if (object.tag === "table") {
    const slot = shape?.slotOf(name);
    const isKnown =
      shape === undefined ? `${code}.shape.id===${site}.shapeId` : `${code}.shape===${context.constant(shape)}`;
    const place = `${code}.slots[${slot ?? `${site}.slot`}]`;
    if (slot !== 0) {
      const isFree = access.hasMissed
        ? `${code}.isPlainlyWritable()`
        : `${code}.journal===undefined&&${place}!==undefined`;
      context.emit(`if(${isKnown}&&${isFree})${place}=${stored};else`);
    } else if (shape !== undefined && shape.keys.length <= MAX_COPIED_SLOTS) {
      const grown = context.constant(shape.with(interned(name), true));
      const slots = ["undefined", ...shape.keys.slice(1).map((_, index) => `${code}.slots[${index + 1}]`), stored];
      context.emit(
        `if(${isKnown}${andNotNil(value)}&&${code}.isPlainlyWritable()){meter.allocatedBytes+=${ELEMENT_BYTES};`,
      );
      context.emit(`${code}.slots=[${slots.join(",")}];${code}.shape=${grown}}else`);
    }
  }
  writeSlowly(context, node, `setField(${code},${site},${stored})`);
}

export function emitElementWrite(context: Context, node: Store, object: Value, key: Value, value: Operand): void {
  const stored = box(context, value, value.kinds);
  const operands = `${box(context, object)},${box(context, key)},${stored}`;
  if (object.tag !== "table" || (key.tag !== "int" && key.tag !== "string")) {
    writeSlowly(context, node, `setIndex(${operands})`);
    return;
  }
  if (key.tag === "int" && value.tag !== "nil") {
    const array = context.keep(`${object.code}.array`);
    const place = `${array}[${key.code}]`;
    const isInside = context.profile.accessOf(node).hasLeftArray ? `${key.code}>=0&&${key.code}<${array}.length&&` : "";
    context.emit(
      `if(${isInside}${place}!==undefined&&${object.code}.journal===undefined${andNotNil(value)})${place}=${stored};else`,
    );
  }
  writeSlowly(context, node, `${key.tag === "int" ? "setElement" : "setEntry"}(${operands})`);
}

export function emitTable(context: Context, { items }: TableExpression, values: readonly Operand[]): Value {
  const codes = values.map((value) => box(context, value, value.kinds));
  const listOf = (isKeyed: boolean): string => {
    const chosen = codes.filter((_, index) => (items[index].key !== undefined) === isKeyed);
    return chosen.length === 0 ? "VACANT" : `[undefined,${chosen.join(",")}]`;
  };
  const last = values[items.findLastIndex(({ key }) => key === undefined)];
  let array = listOf(false);
  if (last !== undefined && andNotNil(last) !== "") {
    if (context.isSpeculating && (last.kinds & Kind.NIL) === 0) context.exitIf(`${last.code}===undefined`);
    else array = `trimmed(${array})`;
  }
  return context.compute(TABLE, `new LuaTable(${context.constant(shapeOfItems(items))},${listOf(true)},${array})`);
}

function followRoute(context: Context, object: Value, name: string, route: readonly Shape[]): Value {
  let holder = object.tag === "string" ? context.keep("vm.world.stringMetatable") : object.code;
  for (const [position, shape] of route.entries()) {
    context.guard(`${holder}.shape===${context.constant(shape)}`);
    const remaining = route.length - 1 - position;
    if (remaining === 0) break;
    if (remaining % 2 === 1) {
      holder = convert(context, context.compute(ANY, `${holder}.slots[${shape.indexSlot}]`), TABLE).code;
    } else {
      const slot = shape.slotOf(name);
      if (slot !== 0) context.guard(`${holder}.slots[${slot}]===undefined`);
      holder = present(context, `${holder}.metatable`).code;
    }
  }
  return present(context, `${holder}.slots[${route[route.length - 1].slotOf(name)}]`);
}

function present(context: Context, code: string): Value {
  const value = context.compute(ANY, code);
  context.exitIf(`${value.code}===undefined`);
  return value;
}

function peek(context: Context, call: string): Value {
  const value = context.compute(ANY, call);
  context.exitIf(`${value.code}===UNKNOWN`);
  return value;
}

/** Completes a read whose table may have lacked the key. */
function orInherited(context: Context, access: Access, table: string, value: string, lookUp: () => string): Value {
  const isMissing = `${value}===undefined`;
  if (access.hasInherited) context.exitIf(`${isMissing}&&(${value}=${lookUp()})===UNKNOWN`);
  else context.exitIf(access.hasMissed ? `${table}.metatable!==undefined&&${isMissing}` : isMissing);
  return typed(ANY, value);
}

function andNotNil({ tag, code }: Value): string {
  return tag === "any" || tag === "nil" ? `&&${code}!==undefined` : "";
}

function writeSlowly(context: Context, node: Store, call: string): void {
  context.emit("{");
  context.at(siteOf(context.ir, node));
  context.emit(`${call}}`);
}
