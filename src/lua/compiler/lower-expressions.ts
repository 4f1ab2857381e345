/**
 * Lowers expressions. Calls become statements, and what is left is a tree that runs without a pause. Whatever is
 * evaluated before a call and used after it is first kept in a temporary.
 */
import type * as ast from "../syntax/ast.ts";
import type { FunctionBuilder } from "./function-builder.ts";
import type { CallStatement, Expression, Operator, TableExpression, ValueList } from "./ir.ts";
import { spelling } from "./operand-names.ts";
import type { Binding, Resolution } from "./resolve.ts";

/** A constructor is built in batches, so that a long one needs few slots. */
const BATCH_ITEMS = 50;

type Call = ast.CallExpression | ast.MethodCallExpression;
export type LowerFunction = (node: ast.FunctionExpression, name: string) => Expression;

export function isCall(node: ast.Expression): node is Call {
  return node.kind === "call" || node.kind === "methodCall";
}

function isMultiple(node: ast.Expression | undefined): node is Call | ast.VarargExpression {
  return node !== undefined && (node.kind === "vararg" || isCall(node));
}

export function variable(index: number): Expression {
  return { op: "variable", index };
}

export class ExpressionLowerer {
  readonly #builder: FunctionBuilder;
  readonly #resolution: Resolution;
  readonly #lowerFunction: LowerFunction;
  readonly #emitsStatementsMemo = new Map<ast.Expression, boolean>();

  constructor(builder: FunctionBuilder, resolution: Resolution, lowerFunction: LowerFunction) {
    this.#builder = builder;
    this.#resolution = resolution;
    this.#lowerFunction = lowerFunction;
  }

  /** `name` is what a function in this place would be assigned to. */
  lower(node: ast.Expression, name = ""): Expression {
    switch (node.kind) {
      case "nil":
        return { op: "nil" };
      case "boolean":
        return { op: "boolean", value: node.value };
      case "integer":
      case "float":
        return { op: node.kind, value: String(node.value) };
      case "string":
        return { op: "string", value: node.value };
      case "vararg":
        return { op: "element", list: this.#builder.varargs, index: 0 };
      case "function":
        return this.#lowerFunction(node, name);
      case "table":
        return this.#table(node);
      case "parenthesized":
        return this.lower(node.inner, name);
      case "name":
        return this.#name(node);
      case "index": {
        const object = this.operand(node.object, this.emitsStatements(node.key));
        return { op: "index", object, key: this.lower(node.key), line: node.line };
      }
      case "unary":
        return this.#unary(node);
      case "binary":
        return node.operator === "and" || node.operator === "or"
          ? this.#logical(node, node.operator)
          : this.#binary(node, node.operator);
      default:
        return variable(this.call(node, 1)[0]);
    }
  }

  /** Evaluates a value now, into the next slot. */
  keep(node: ast.Expression, name?: string): number {
    const { top } = this.#builder;
    return this.#builder.keep(this.lower(node, name), top);
  }

  /** A value that is used after calls have run, if `isUsedLater`. As in Lua, a local is read only then. */
  operand(node: ast.Expression, isUsedLater: boolean): Expression {
    const { top } = this.#builder;
    const value = this.lower(node);
    return isUsedLater && value.op !== "variable" ? this.#hold(value, top) : value;
  }

  list(nodes: readonly ast.Expression[], isUsedLater = false): ValueList {
    const last = nodes.at(-1);
    const singles = isMultiple(last) ? nodes.slice(0, -1) : nodes;
    const lastCall = isUsedLater ? nodes.length : nodes.findLastIndex((node) => this.emitsStatements(node));
    const values = singles.map((node, index) => this.#item(node, index < lastCall));
    return isMultiple(last) ? { values, rest: this.#multiple(last) } : { values };
  }

  /** Evaluates a list into exactly `count` new slots. */
  adjusted(nodes: readonly ast.Expression[], count: number, names: readonly string[] = []): number[] {
    const builder = this.#builder;
    const end = builder.top + count;
    const variables: number[] = [];
    nodes.forEach((node, index) => {
      if (index === nodes.length - 1 && isCall(node)) variables.push(...this.call(node, Math.max(0, count - index)));
      else variables.push(this.keep(node, names[index]));
    });
    const hasVarargs = nodes.at(-1)?.kind === "vararg";
    for (let index = 1; variables.length < count; index++) {
      const value: Expression = hasVarargs ? { op: "element", list: builder.varargs, index } : { op: "nil" };
      variables.push(builder.keep(value, builder.top));
    }
    builder.release(end);
    return variables.slice(0, count);
  }

  /** Emits a call, and gives the new variables that take its results. */
  call(node: Call, results: number | "list" | "return"): number[] {
    const builder = this.#builder;
    const { top } = builder;
    const hasCalls = node.arguments.some((argument) => this.emitsStatements(argument));
    let callee: Expression;
    let list: ValueList;
    if (node.kind === "call") {
      callee = this.#item(node.callee, hasCalls);
      list = this.list(node.arguments);
    } else {
      const object = this.#item(node.object, true);
      const key: Expression = { op: "string", value: node.method.name };
      callee = { op: "index", object, key, line: node.method.line, isMethod: true };
      if (hasCalls) callee = this.#hold(callee, builder.top);
      list = this.list(node.arguments);
      list.values.unshift(object);
    }
    builder.release(top);
    const name = node.kind === "call" ? spelling(node.callee) : `${spelling(node.object)}:${node.method.name}`;
    const point = builder.point(`${name}()`, node.line);
    const into = results === "list" ? [builder.push("list")] : [];
    while (typeof results === "number" && into.length < results) into.push(builder.push());
    const statement: CallStatement = { op: "call", point, callee, list, into: results === "return" ? results : into };
    builder.emit(statement);
    return into;
  }

  /** Whether lowering an expression emits statements, which then run before any tree that is still pending. */
  emitsStatements(node: ast.Expression): boolean {
    switch (node.kind) {
      case "call":
      case "methodCall":
        return true;
      case "parenthesized":
        return this.emitsStatements(node.inner);
      case "unary":
        return this.emitsStatements(node.operand);
      case "index":
        return this.emitsStatements(node.key) || this.emitsStatements(node.object);
      case "binary":
      case "table": {
        let emits = this.#emitsStatementsMemo.get(node);
        emits ??=
          node.kind === "binary"
            ? this.emitsStatements(node.right) || this.emitsStatements(node.left)
            : literalItemCount(node) < node.fields.length ||
              node.fields.some(({ value }) => this.emitsStatements(value));
        this.#emitsStatementsMemo.set(node, emits);
        return emits;
      }
      default:
        return false;
    }
  }

  #item(node: ast.Expression, isUsedLater: boolean, name?: string): Expression {
    const { top } = this.#builder;
    const value = this.lower(node, name);
    return isUsedLater ? this.#hold(value, top) : value;
  }

  #hold(value: Expression, top: number): Expression {
    return this.#builder.isStable(value) ? value : variable(this.#builder.keep(value, top));
  }

  #multiple(node: Call | ast.VarargExpression): number {
    return node.kind === "vararg" ? this.#builder.varargs : this.call(node, "list")[0];
  }

  #name(node: ast.NameExpression): Expression {
    const binding = this.#resolution.bindings.get(node) as Binding;
    const object = this.#builder.reference(binding);
    if (binding.name !== node.name) {
      return { op: "index", object, key: { op: "string", value: node.name }, line: node.line };
    }
    const { attribute, initializer } = binding;
    return attribute === "const" && initializer !== undefined && isLiteral(initializer)
      ? this.lower(initializer)
      : object;
  }

  #unary({ operator, operand: node, line }: ast.UnaryExpression): Expression {
    const operand = this.lower(node);
    if (operator === "not") return { op: "not", operand };
    if (operator === "-" && operand.op === "integer") {
      return { op: "integer", value: String(BigInt.asIntN(64, -BigInt(operand.value))) };
    }
    return { op: "unary", operator, operand, line };
  }

  #binary(node: ast.BinaryExpression, operator: Operator): Expression {
    const isUsedLater = this.emitsStatements(node.right);
    const left = operator === ".." ? this.#item(node.left, isUsedLater) : this.operand(node.left, isUsedLater);
    return { op: "binary", operator, left, right: this.lower(node.right), line: node.line };
  }

  #logical(node: ast.BinaryExpression, op: "and" | "or"): Expression {
    if (!this.emitsStatements(node.right)) return { op, left: this.lower(node.left), right: this.lower(node.right) };
    const builder = this.#builder;
    const result = this.keep(node.left);
    delete builder.ir.variables[result].origin;
    const { top } = builder;
    const body = builder.collect(() => builder.emit({ op: "assign", variable: result, value: this.lower(node.right) }));
    builder.release(top);
    const condition: Expression = op === "and" ? variable(result) : { op: "not", operand: variable(result) };
    builder.emit({ op: "if", clauses: [{ before: [], condition, body }], otherwise: [] });
    return variable(result);
  }

  #table(node: ast.TableExpression): Expression {
    const builder = this.#builder;
    const { top } = builder;
    const first = node.fields.slice(0, literalItemCount(node));
    const lastCall = first.findLastIndex(({ value }) => this.emitsStatements(value));
    const items = first.map((field, index): TableExpression["items"][number] => {
      const key = field.kind === "keyed" && field.key.kind === "string" ? field.key.value : undefined;
      const value = this.#item(field.value, index < lastCall, key);
      return key === undefined ? { value } : { key, value };
    });
    if (first.length === node.fields.length) return { op: "table", items };
    const table = builder.keep({ op: "table", items }, top);
    this.#laterFields(table, node.fields.slice(first.length), items.filter(({ key }) => key === undefined).length + 1);
    return variable(table);
  }

  #laterFields(table: number, fields: readonly ast.TableField[], nextIndex: number): void {
    const builder = this.#builder;
    const { top } = builder;
    let firstIndex = nextIndex;
    for (let start = 0; start < fields.length; builder.release(top)) {
      const field = fields[start];
      if (field.kind === "keyed") {
        const key = this.#item(field.key, this.emitsStatements(field.value));
        const value = this.lower(field.value, key.op === "string" ? key.value : "");
        builder.emit({ op: "store", object: variable(table), key, value, line: field.line });
        start++;
        continue;
      }
      const batch: ast.Expression[] = [];
      while (batch.length < BATCH_ITEMS && fields[start]?.kind === "positional") batch.push(fields[start++].value);
      const last = batch[batch.length - 1];
      // Only the constructor's very last field gives all of its values.
      if (start < fields.length) batch[batch.length - 1] = { ...last, kind: "parenthesized", inner: last };
      builder.emit({ op: "fill", table, firstIndex, list: this.list(batch) });
      firstIndex += batch.length;
    }
  }
}

function isLiteral({ kind }: ast.Expression): boolean {
  return kind === "nil" || kind === "boolean" || kind === "integer" || kind === "float" || kind === "string";
}

/** How many of a constructor's first fields make up the table as it is created, with its shape known. */
function literalItemCount({ fields }: ast.TableExpression): number {
  const keys = new Set<string>();
  for (const [index, field] of fields.entries()) {
    if (index === BATCH_ITEMS) return index;
    if (field.kind === "positional") {
      if (index === fields.length - 1 && isMultiple(field.value)) return index;
    } else if (field.key.kind === "string" && !keys.has(field.key.value)) {
      keys.add(field.key.value);
    } else {
      return index;
    }
  }
  return fields.length;
}
