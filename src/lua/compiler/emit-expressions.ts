/**
 * Expressions become a list of steps, which assign to scratch variables in order, and a last piece of code. The list
 * keeps long chains flat, where nested JS would overflow the engine's parser.
 */

import { emitArithmetic, emitSignChange, type Reduction, reductionFor } from "./emit-arithmetic.ts";
import type { EmitContext, Emitted } from "./emit-context.ts";
import { ordinaryCode, quickOrdinaryCode } from "./emit-numbers.ts";
import { emitComparison, emitLength, runtimeCall } from "./emit-operators.ts";
import { emitFieldRead, emitIndexRead, emitTable } from "./emit-tables.ts";
import type { BinaryExpression, Expression, FunctionIr } from "./ir.ts";
import { binaryType, isUnboxed, smallConstant, type Type } from "./types.ts";

export class ExpressionEmitter {
  readonly #context: EmitContext;
  readonly #functions: readonly FunctionIr[];

  constructor(context: EmitContext, functions: readonly FunctionIr[]) {
    this.#context = context;
    this.#functions = functions;
  }

  atom(node: Expression, reduction?: Reduction): Emitted {
    const { scratchCount } = this.#context;
    return this.#keep(this.value(node, reduction), scratchCount);
  }

  /** An atom in the ordinary form. */
  boxedAtom(node: Expression): Emitted {
    const { scratchCount } = this.#context;
    return this.#keep(this.boxedValue(node), scratchCount);
  }

  boxedValue(node: Expression): Emitted {
    if (node.op === "float" && Number.isSafeInteger(Number(node.value))) {
      return { code: this.#context.constant({ kind: "float", value: Number(node.value) }), type: "any", isAtom: true };
    }
    const value = this.value(node);
    if (node.op === "float") return { ...value, type: "any" };
    return isUnboxed(value.type) ? { code: quickOrdinaryCode(value), type: "any" } : value;
  }

  /** A complete JS test of whether the value is true to Lua. */
  condition(node: Expression): string {
    if (node.op === "not") return `!(${this.condition(node.operand)})`;
    if (node.op === "and" || node.op === "or") {
      const left = this.condition(node.left);
      const right = this.condition(node.right);
      return `${node.left.op === node.op ? left : `(${left})`}${node.op === "and" ? "&&" : "||"}(${right})`;
    }
    return this.#context.sequence(() => {
      const { scratchCount } = this.#context;
      const value = this.boxedValue(node);
      return value.type === "boolean" ? value.code : isTruthy(this.#keep(value, scratchCount).code);
    });
  }

  value(node: Expression, reduction?: Reduction): Emitted {
    const context = this.#context;
    switch (node.op) {
      case "nil":
        return { code: "undefined", type: "any", isAtom: true };
      case "boolean":
        return { code: node.value ? "true" : "false", type: "boolean", isAtom: true };
      case "integer": {
        const digits = Number.isSafeInteger(Number(node.value)) ? `${Number(node.value)}` : `${BigInt(node.value)}n`;
        const type: Type = smallConstant(node) === undefined ? "any" : "int";
        return { code: `(${digits})`, type, isAtom: true };
      }
      case "float":
        return { code: `(${Number(node.value)})`, type: "float", isAtom: true };
      case "string":
        return { code: context.constant({ kind: "string", value: node.value }), type: "string", isAtom: true };
      case "variable": {
        const variable = context.variable(node.index);
        return context.ir.variables[node.index].holds === "cell"
          ? { code: `${variable.code}.value`, type: "any" }
          : variable;
      }
      case "upvalue":
        return this.#upvalue(node.index);
      case "element":
        return { code: `${context.variable(node.list).code}[${node.index}]`, type: "any" };
      case "closure":
        return this.#closure(node.function);
      case "table": {
        const values = node.items.map(({ value }) => this.boxedAtom(value));
        return { code: emitTable(context, node, values), type: "table" };
      }
      case "index": {
        const object = this.boxedAtom(node.object);
        if (node.key.op === "string")
          return { code: emitFieldRead(context, node, node.key.value, object), type: "any" };
        return { code: emitIndexRead(context, node, object, this.boxedAtom(node.key)), type: "any" };
      }
      case "binary":
        return this.#binary(node, reduction);
      case "unary":
        if (node.operator === "#") return emitLength(context, node, this.boxedAtom(node.operand));
        return emitSignChange(context, node, this.atom(node.operand), reduction);
      case "not":
        return { code: this.condition(node), type: "boolean" };
      default:
        return this.#logical(node);
    }
  }

  /** Puts a value in the first scratch variable that was free before it was computed. */
  #keep(value: Emitted, scratchCount: number): Emitted {
    if (value.isAtom) return value;
    this.#context.scratchCount = scratchCount;
    const code = this.#context.scratch();
    this.#context.step(`${code}=${value.code}`);
    return { code, type: value.type, isAtom: true };
  }

  #binary(node: BinaryExpression, reduction: Reduction | undefined): Emitted {
    const context = this.#context;
    const ahead = this.#peek(node.right);
    const left = this.atom(node.left, ahead && reductionFor(node, "left", ahead, reduction));
    const right = this.atom(node.right, reductionFor(node, "right", left, reduction));
    const type = binaryType(node.operator, left.type, right.type, smallConstant(node.right));
    if (type === "boolean") return { code: emitComparison(context, node, left, right), type };
    if (node.operator === "..")
      return { code: runtimeCall(context, node, ordinaryCode(left), ordinaryCode(right)), type };
    return emitArithmetic(context, node, left, right, reduction);
  }

  /** An operand that may be looked at before its turn, because reading it does nothing and nothing can change it. */
  #peek(node: Expression): Emitted | undefined {
    const { ir } = this.#context;
    const isFixed =
      node.op === "integer" ||
      (node.op === "variable" && ir.variables[node.index].holds === "value") ||
      (node.op === "upvalue" && !ir.upvalues[node.index].isCell);
    return isFixed ? this.value(node) : undefined;
  }

  #logical({ op, left, right }: Expression & { op: "and" | "or" }): Emitted {
    const first = this.boxedAtom(left);
    const second = this.#context.sequence(() => this.boxedValue(right).code);
    const test = first.type === "boolean" ? first.code : isTruthy(first.code);
    return {
      code: op === "and" ? `(${test}?${second}:${first.code})` : `(${test}?${first.code}:${second})`,
      type: "any",
    };
  }

  #upvalue(index: number): Emitted {
    const context = this.#context;
    const code = context.upvalue(index);
    const type = context.types.upvalues[index];
    if (context.ir.upvalues[index].isCell) return { code: `${code}.value`, type };
    return type === "float" ? { code: `toDouble(${code})`, type } : { code, type, isAtom: !code.includes("[") };
  }

  #closure(index: number): Emitted {
    const context = this.#context;
    const captured = this.#functions[index].upvalues.map(({ from, index: source }) => {
      if (from === "self") return "undefined";
      return from === "upvalue" ? context.upvalue(source) : ordinaryCode(context.variable(source));
    });
    return {
      code: `${context.constant({ kind: "function", index })}.closure([${captured.join(",")}])`,
      type: "function",
    };
  }
}

export function isTruthy(atom: string): string {
  return `(${atom}!==undefined&&${atom}!==false)`;
}
