/** Lowers the functions and statements of a resolved chunk to IR. */
import type * as ast from "../syntax/ast.ts";
import { FunctionBuilder } from "./function-builder.ts";
import type { CallStatement, Expression, FunctionIr, IfStatement, Statement } from "./ir.ts";
import { ExpressionLowerer, isCall, variable } from "./lower-expressions.ts";
import { spelling } from "./operand-names.ts";
import { type Binding, isCell, type Label, type Resolution, trailingLabelsStart } from "./resolve.ts";

interface Unit {
  readonly chunk: number;
  readonly chunkName: string;
  readonly resolution: Resolution;
  readonly functions: FunctionIr[];
}

/** A block, with what must be closed on the way out of it. */
interface Scope {
  readonly isLoop: boolean;
  readonly closables: number[];
  /** For each of its labels, how many of `closables` are open there. */
  readonly labels: Map<Label, number>;
}

/** Adds the chunk's functions to `unit.functions`, and gives the index of the chunk's own. */
export function lowerChunk(body: ast.Block, path: string, unit: Unit): number {
  const node: ast.FunctionExpression = { ...body, kind: "function", parameters: [], isVararg: true, body };
  return new FunctionLowerer(unit, node, { path, title: "main chunk" }).lower();
}

class FunctionLowerer {
  readonly #unit: Unit;
  readonly #node: ast.FunctionExpression;
  readonly #builder: FunctionBuilder;
  readonly #expressions: ExpressionLowerer;
  readonly #scopes: Scope[] = [];

  constructor(
    unit: Unit,
    node: ast.FunctionExpression,
    names: Pick<FunctionIr, "path" | "title">,
    parent?: FunctionBuilder,
    self?: Binding,
  ) {
    const ir: FunctionIr = {
      ...names,
      chunk: unit.chunk,
      ...(parent === undefined ? {} : { parent: parent.index }),
      line: node.line,
      parameterCount: node.parameters.length,
      isVararg: node.isVararg,
      upvalues: [],
      variables: [],
      points: [],
      body: [],
    };
    this.#unit = unit;
    this.#node = node;
    this.#builder = new FunctionBuilder(ir, unit.functions.push(ir) - 1, parent, self);
    this.#expressions = new ExpressionLowerer(this.#builder, unit.resolution, (child, name) =>
      this.#closure(child, name),
    );
    if (parent === undefined) this.#builder.reference(unit.resolution.environment);
  }

  lower(): number {
    const builder = this.#builder;
    const { parameters, isVararg, body, line } = this.#node;
    const temporaries = parameters.map(() => builder.push());
    if (isVararg) {
      builder.varargs = builder.push("list");
      builder.ir.variables[builder.varargs].name = "...";
    }
    this.#declareAll(parameters, temporaries);
    builder.emit({ op: "enter", point: builder.point("entry", line) });
    this.#block(body);
    builder.release(0);
    return builder.index;
  }

  #closure(node: ast.FunctionExpression, name: string, self?: Binding): Expression {
    const builder = this.#builder;
    const path = `${builder.ir.path}/${builder.numbered(name || "function")}`;
    const title = name === "" ? `function <${this.#unit.chunkName}:${node.line}>` : `function '${name}'`;
    return { op: "closure", function: new FunctionLowerer(this.#unit, node, { path, title }, builder, self).lower() };
  }

  #binding(node: ast.Identifier | ast.NameExpression): Binding {
    return this.#unit.resolution.bindings.get(node) as Binding;
  }

  #labelOf(node: ast.LabelStatement | ast.GotoStatement): Label {
    return this.#unit.resolution.labels.get(node) as Label;
  }

  #declareAll(names: readonly ast.Identifier[], temporaries: readonly number[]): number[] {
    return names.map((name, index) => this.#builder.declare(this.#binding(name), temporaries[index]));
  }

  /** `until` is the condition of a `repeat`, which sees the block's locals. */
  #block(block: ast.Block, isLoop = false, until?: ast.Expression): void {
    const builder = this.#builder;
    const { top } = builder;
    const labels = block.statements.filter((statement) => statement.kind === "label");
    const trailing = until === undefined ? trailingLabelsStart(block) : block.statements.length;
    const scope: Scope = { isLoop, closables: [], labels: new Map() };
    let closableCount = 0;
    block.statements.forEach((statement, index) => {
      if (statement.kind === "label") scope.labels.set(this.#labelOf(statement), index < trailing ? closableCount : 0);
      if (statement.kind === "local" && statement.names.some(({ attribute }) => attribute === "close")) closableCount++;
    });
    const lowerAll = (): void => {
      this.#scopes.push(scope);
      for (const statement of block.statements.slice(0, trailing)) this.#statement(statement);
      if (until !== undefined) this.#breakIf(this.#expressions.lower(until), block.endLine);
      this.#close(scope.closables, block.endLine);
      builder.release(top);
      for (const statement of block.statements.slice(trailing)) this.#statement(statement);
      this.#scopes.pop();
    };
    if (labels.length === 0) lowerAll();
    else builder.emit({ op: "block", body: builder.collect(lowerAll) });
  }

  #statement(node: ast.Statement): void {
    const builder = this.#builder;
    const { top } = builder;
    switch (node.kind) {
      case "local":
        this.#local(node);
        return;
      case "localFunction":
        this.#localFunction(node);
        return;
      case "functionStatement":
        this.#assignOne(node.target, node.value, node.line);
        break;
      case "assign":
        if (node.targets.length > 1 || node.values.length > 1) this.#assignMany(node);
        else this.#assignOne(node.targets[0], node.values[0], node.endLine);
        break;
      case "callStatement":
        this.#expressions.call(node.call, 0);
        break;
      case "do":
        this.#block(node.body);
        break;
      case "while":
      case "repeat":
        this.#loop(node);
        break;
      case "if":
        this.#if(node);
        break;
      case "numericFor":
        this.#numericFor(node);
        break;
      case "genericFor":
        this.#genericFor(node);
        break;
      case "return":
        this.#return(node);
        break;
      case "break":
        this.#break(node.line);
        break;
      case "goto":
        this.#goto(node);
        break;
      case "label": {
        const { id, isTargetFromBelow } = this.#labelOf(node);
        const point = isTargetFromBelow ? { point: builder.point(`::${node.label.name}::`, node.line) } : {};
        builder.emit({ op: "label", label: id, ...point });
        break;
      }
    }
    builder.release(top);
  }

  #local({ names, values, line }: ast.LocalStatement): void {
    const spellings = names.map(({ name }) => name);
    const variables = this.#declareAll(names, this.#expressions.adjusted(values, names.length, spellings));
    const closable = variables[names.findIndex(({ attribute }) => attribute === "close")];
    if (closable !== undefined) this.#openClosable(closable, line);
  }

  #openClosable(index: number, line: number): void {
    this.#builder.emit({ op: "openClosable", variable: index, line });
    this.#scopes[this.#scopes.length - 1].closables.push(index);
  }

  #localFunction({ name, value }: ast.LocalFunctionStatement): void {
    const builder = this.#builder;
    const binding = this.#binding(name);
    if (isCell(binding)) {
      const cell = builder.declare(binding, builder.keep({ op: "nil" }, builder.top));
      builder.emit({ op: "assign", variable: cell, value: this.#closure(value, name.name) });
    } else {
      builder.declare(binding, builder.keep(this.#closure(value, name.name, binding), builder.top));
    }
  }

  #assignOne(target: ast.AssignTarget, node: ast.Expression, line: number): void {
    const place = this.#place(target, this.#expressions.emitsStatements(node));
    this.#store(place, this.#expressions.lower(node, spelling(target)), line);
  }

  /** Every object, key and value is evaluated before any is stored; the stores then run from the right. */
  #assignMany({ targets, values, endLine }: ast.AssignStatement): void {
    const builder = this.#builder;
    const assigned = targets.flatMap((target) => {
      const binding = target.kind === "name" ? this.#binding(target) : undefined;
      return target.kind === "name" && binding?.name === target.name ? [builder.reference(binding)] : [];
    });
    const detach = (part: Expression): Expression =>
      assigned.some(({ op, index }) => part.op === op && part.index === index)
        ? variable(builder.keep(part, builder.top))
        : part;
    const places = targets.map((target) => {
      const place = this.#place(target, true);
      return place.op === "index" ? { ...place, object: detach(place.object), key: detach(place.key) } : place;
    });
    const variables = this.#expressions.adjusted(values, targets.length, targets.map(spelling));
    for (let index = places.length - 1; index >= 0; index--) {
      this.#store(places[index], variable(variables[index]), endLine);
    }
  }

  #place(target: ast.AssignTarget, isUsedLater: boolean): Expression {
    const expressions = this.#expressions;
    if (target.kind === "name") return expressions.lower(target);
    const object = expressions.operand(target.object, isUsedLater || expressions.emitsStatements(target.key));
    return { op: "index", object, key: expressions.operand(target.key, isUsedLater), line: target.line };
  }

  #store(place: Expression, value: Expression, line: number): void {
    if (place.op === "variable") this.#builder.emit({ op: "assign", variable: place.index, value });
    else if (place.op === "upvalue") this.#builder.emit({ op: "assignUpvalue", upvalue: place.index, value });
    else if (place.op === "index")
      this.#builder.emit({ op: "store", object: place.object, key: place.key, value, line });
  }

  #if(node: ast.IfStatement): void {
    const builder = this.#builder;
    const { top } = builder;
    const clauses = node.clauses.map((clause): IfStatement["clauses"][number] => {
      let condition: Expression = { op: "nil" };
      const before = builder.collect(() => {
        condition = this.#expressions.lower(clause.condition);
      });
      builder.release(top);
      return { before, condition, body: builder.collect(() => this.#block(clause.body)) };
    });
    const { otherwise } = node;
    builder.emit({ op: "if", clauses, otherwise: builder.collect(() => otherwise && this.#block(otherwise)) });
  }

  #loop(node: ast.WhileStatement | ast.RepeatStatement): void {
    const builder = this.#builder;
    const { top } = builder;
    const point = builder.point(node.kind, node.line);
    const body = builder.collect(() => {
      if (node.kind === "while") {
        const condition: Expression = { op: "not", operand: this.#expressions.lower(node.condition) };
        builder.release(top);
        builder.emit({ op: "if", clauses: [{ before: [], condition, body: [{ op: "break" }] }], otherwise: [] });
      }
      this.#block(node.body, true, node.kind === "repeat" ? node.condition : undefined);
    });
    builder.emit({ op: "loop", point, body });
  }

  #breakIf(condition: Expression, line: number): void {
    const body = this.#builder.collect(() => this.#break(line));
    this.#builder.emit({ op: "if", clauses: [{ before: [], condition, body }], otherwise: [] });
  }

  #numericFor(node: ast.NumericForStatement): void {
    const builder = this.#builder;
    const counter = this.#expressions.keep(node.initial);
    const limit = this.#expressions.keep(node.limit);
    const step =
      node.step === undefined
        ? builder.keep({ op: "integer", value: "1" }, builder.top)
        : this.#expressions.keep(node.step);
    const point = builder.point(`for ${node.variable.name}`, node.line);
    const body = builder.collect(() => {
      this.#declareAll([node.variable], [builder.keep(variable(counter), builder.top)]);
      this.#block(node.body, true);
    });
    builder.emit({ op: "numericFor", point, line: node.doLine, counter, limit, step, body });
  }

  #genericFor(node: ast.GenericForStatement): void {
    const builder = this.#builder;
    const last = node.values[node.values.length - 1];
    const mayClose = node.values.length >= 4 || last.kind === "vararg" || isCall(last);
    const [iterator, state, control, closable] = this.#expressions.adjusted(node.values, mayClose ? 4 : 3);
    builder.ir.variables[iterator].origin = "for iterator 'for iterator'";
    const scope: Scope = { isLoop: false, closables: [], labels: new Map() };
    this.#scopes.push(scope);
    if (mayClose) this.#openClosable(closable, node.iteratorLine);

    const { top } = builder;
    const name = `for ${node.variables[0].name}`;
    const point = builder.point(name, node.line);
    const call: CallStatement = {
      op: "call",
      point: builder.point(`${name}()`, node.iteratorLine),
      callee: variable(iterator),
      list: { values: [variable(state), variable(control)] },
      into: node.variables.map(() => builder.push()),
    };
    const body: Statement[] = builder.collect(() => {
      this.#declareAll(node.variables, call.into as number[]);
      this.#block(node.body, true);
    });
    builder.release(top);
    builder.emit({ op: "genericFor", point, iterator, state, control, call, body });
    this.#close(scope.closables, node.body.endLine);
    this.#scopes.pop();
  }

  #return({ values, line }: ast.ReturnStatement): void {
    const closables = this.#scopes.flatMap((scope) => scope.closables);
    if (closables.length === 0 && values.length === 1 && isCall(values[0])) {
      this.#expressions.call(values[0], "return");
      return;
    }
    const list = this.#expressions.list(values, closables.length > 0);
    this.#close(closables, line);
    this.#builder.emit({ op: "return", list });
  }

  #break(line: number): void {
    const left = this.#scopes.slice(this.#scopes.findLastIndex(({ isLoop }) => isLoop));
    this.#close(
      left.flatMap((scope) => scope.closables),
      line,
    );
    this.#builder.emit({ op: "break" });
  }

  #goto(node: ast.GotoStatement): void {
    const label = this.#labelOf(node);
    const left = this.#scopes.slice(this.#scopes.findLastIndex(({ labels }) => labels.has(label)));
    this.#close(left.flatMap((scope) => scope.closables).slice(left[0].labels.get(label)), node.line);
    this.#builder.emit({ op: "goto", label: label.id });
  }

  #close(closables: readonly number[], line: number): void {
    for (const index of closables.toReversed()) {
      const point = this.#builder.point(`close ${this.#builder.ir.variables[index].name ?? "for"}`, line);
      this.#builder.ir.points[point - 1].isClose = true;
      this.#builder.emit({ op: "close", variable: index, point });
    }
  }
}
