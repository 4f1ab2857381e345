/** Expressions become flat statements on temporaries, since long chains of nested JS would overflow V8's parser. */
import type { Expression } from "../compiler/ir.ts";
import { isLiteral, type Literal, literalValue } from "../interpreter/literals.ts";
import { toDouble } from "../runtime/numbers.ts";
import type { Operand } from "./arithmetic.ts";
import type { Context } from "./context.ts";
import { assign, box } from "./convert.ts";
import { emitBinary, emitUnary, exactly, settled } from "./operators.ts";
import { emitElementRead, emitFieldRead, emitTable } from "./tables.ts";
import { ANY, BOOLEAN, FLOAT, intLiteral, NIL, STRING, typed, typeOfKinds, type Value, WIDE } from "./types.ts";

export function emitValue(context: Context, node: Expression): Operand {
  return { ...compute(context, node), kinds: context.kindsOf(node) };
}

/** As the type that it has always had, if the code may speculate. */
export function emitSettled(context: Context, node: Expression): Operand {
  return settled(context, emitValue(context, node));
}

export function emitKey(context: Context, node: Expression): Operand {
  const key = emitValue(context, node);
  return typeOfKinds(key.kinds).tag === "int" || typeOfKinds(key.kinds).tag === "string" ? exactly(context, key) : key;
}

export function emitOrdinary(context: Context, node: Expression): string {
  const value = emitValue(context, node);
  return box(context, value, value.kinds);
}

/** Breaks out of `label` if the value's truth is `when`. */
export function emitBranch(context: Context, node: Expression, when: boolean, label: string): void {
  if (node.op === "not") {
    emitBranch(context, node.operand, !when, label);
  } else if (node.op !== "and" && node.op !== "or") {
    const test = truthOf(emitValue(context, node));
    context.emit(`if(${when ? test : `!(${test})`})break ${label};`);
  } else if ((node.op === "or") === when) {
    emitBranch(context, node.left, when, label);
    if (isReached(context, node.right)) emitBranch(context, node.right, when, label);
  } else {
    inBlock(context, (decided) => {
      emitBranch(context, node.left, !when, decided);
      if (isReached(context, node.right)) emitBranch(context, node.right, when, label);
    });
  }
}

export function inBlock(context: Context, build: (label: string) => void): void {
  const label = context.label();
  context.emit(`${label}:{`);
  build(label);
  context.emit("}");
}

export function truthOf({ tag, code }: Value): string {
  if (tag === "any") return `${code}!==undefined&&${code}!==false`;
  return tag === "boolean" ? code : `${tag !== "nil"}`;
}

export function upvalueCode(context: Context, index: number): string {
  return context.ir.upvalues[index].from === "self" ? "this" : `${context.local("upvalues")}[${index}]`;
}

/** Leaves in place of an operand that has never been evaluated. */
function isReached(context: Context, node: Expression): boolean {
  const first = firstEvaluated(node);
  if (!context.isSpeculating || context.kindsOf(first) !== 0) return true;
  context.exit();
  return false;
}

function firstEvaluated(node: Expression): Expression {
  return node.op === "and" || node.op === "or" ? firstEvaluated(node.left) : node;
}

function compute(context: Context, node: Expression): Value {
  if (isLiteral(node)) return literal(context, node);
  switch (node.op) {
    case "variable": {
      const variable = context.variable(node.index);
      return context.ir.variables[node.index].holds === "cell"
        ? context.compute(ANY, `${variable.code}.value`)
        : variable;
    }
    case "upvalue":
      return context.compute(
        ANY,
        `${upvalueCode(context, node.index)}${context.ir.upvalues[node.index].isCell ? ".value" : ""}`,
      );
    case "element":
      return context.compute(ANY, `${context.variable(node.list).code}[${node.index}]`);
    case "closure": {
      const child = context.prototype.program.at(node.function);
      const captured = child.ir.upvalues.map(({ from, index }) => {
        if (from === "self") return "undefined";
        return from === "upvalue" ? upvalueCode(context, index) : box(context, context.variable(index));
      });
      return context.compute(ANY, `${context.constant(child)}.closure([${captured.join(",")}])`);
    }
    case "table":
      return emitTable(
        context,
        node,
        node.items.map(({ value }) => emitValue(context, value)),
      );
    case "index": {
      const object = emitSettled(context, node.object);
      if (node.key.op === "string") return emitFieldRead(context, node, node.key.value, object);
      return emitElementRead(context, node, object, emitKey(context, node.key));
    }
    case "binary":
      return emitBinary(context, node, emitValue(context, node.left), emitValue(context, node.right));
    case "unary":
      return emitUnary(context, node, emitValue(context, node.operand));
    case "not":
      return context.compute(BOOLEAN, `!(${truthOf(emitValue(context, node.operand))})`);
    default: {
      const kinds = context.kindsOf(node);
      const result = context.fresh(context.isSpeculating ? typeOfKinds(kinds) : ANY);
      inBlock(context, (label) => choose(context, node, undefined, { result, label }));
      return result;
    }
  }
}

/**
 * Makes the value the result and leaves the block if its truth is `when`, or in any case if that is not given. So the
 * `false` in the middle of `a and b or c` is never held, and has no bearing on the result's type.
 */
function choose(
  context: Context,
  node: Expression,
  when: boolean | undefined,
  into: { result: Value; label: string },
): void {
  if (node.op !== "and" && node.op !== "or") {
    const value = emitValue(context, node);
    context.emit(when === undefined ? "{" : `if(${when ? "" : "!"}(${truthOf(value)})){`);
    assign(context, into.result, value, value.kinds);
    context.emit(`break ${into.label}}`);
    return;
  }
  const decides = node.op === "or";
  const chooseRight = (): void => {
    if (isReached(context, node.right)) choose(context, node.right, when, into);
  };
  if (when === undefined || when === decides) {
    choose(context, node.left, decides, into);
    chooseRight();
  } else {
    inBlock(context, (skipped) => {
      emitBranch(context, node.left, decides, skipped);
      chooseRight();
    });
  }
}

function literal(context: Context, node: Literal): Value {
  const value = literalValue(node);
  if (typeof value === "string") return typed(STRING, context.constant(value));
  if (value === undefined || typeof value === "boolean") return typed(value === undefined ? NIL : BOOLEAN, `${value}`);
  if (typeof value === "bigint") {
    return { ...typed(WIDE, `(${BigInt.asIntN(32, value)})`, `(${value >> 32n})`), ordinary: `(${value}n)` };
  }
  if (node.op === "integer") return intLiteral(value as number);
  const code = `(${toDouble(value as number)})`;
  return { ...typed(FLOAT, code), ordinary: typeof value === "number" ? code : context.constant(value) };
}
