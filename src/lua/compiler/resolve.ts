/** Binds every name to its declaration and every `goto` to its label, and finds the faults that a parser cannot. */
import type * as ast from "../syntax/ast.ts";
import { FORBIDDEN_GLOBALS } from "./sandbox.ts";

const MAX_LOCALS = 200;
const MAX_LIST_LENGTH = 255;
/** In a block and those around it together: each label nests the generated code one level deeper. */
const MAX_LABELS = 400;

export interface Binding {
  readonly name: string;
  readonly attribute: ast.LocalName["attribute"];
  /** How many functions enclose its declaration. The chunk's `_ENV` has 0. */
  readonly depth: number;
  /** Where it is declared. */
  readonly start: number;
  readonly initializer: ast.Expression | undefined;
  isCaptured: boolean;
  isReassigned: boolean;
}

export interface Label {
  readonly id: number;
  readonly line: number;
  isTargetFromBelow: boolean;
}

export interface CallSite {
  readonly call: ast.CallExpression;
  /** The innermost call that has this one somewhere in its arguments. */
  readonly within: CallSite | undefined;
}

export interface Resolution {
  readonly environment: Binding;
  /** For a global, the binding is that of the `_ENV` in scope, so its name differs. */
  readonly bindings: Map<ast.Identifier | ast.NameExpression, Binding>;
  readonly labels: Map<ast.LabelStatement | ast.GotoStatement, Label>;
  readonly calls: CallSite[];
  /** Those that stand in the arguments of a call. */
  readonly assignments: { readonly target: ast.AssignTarget; readonly within: CallSite }[];
  /** Where each of the chunk's globals is mentioned, in order. */
  readonly globals: Map<string, ast.NameExpression[]>;
  /** The globals that are mentioned inside a function. */
  readonly innerGlobals: Set<string>;
  /** The names of the fields that are read or written. */
  readonly fields: Set<string>;
}

export type Report = (where: ast.Span, message: string, hint?: string) => void;

interface PendingGoto {
  readonly statement: ast.GotoStatement;
  /** How many locals were in scope, as seen from the block in which it now waits for its label. */
  localCount: number;
}

interface FunctionScope {
  readonly depth: number;
  readonly isVararg: boolean;
  readonly firstLocal: number;
  readonly labels: Map<string, Label>;
  labelCount: number;
  loopDepth: number;
  pending: PendingGoto[];
}

export function resolve(chunk: ast.Block, report: Report): Resolution {
  return new Resolver(report).resolveChunk(chunk);
}

export function isCell(binding: Binding): boolean {
  return binding.isCaptured && binding.isReassigned;
}

/** Labels that end a block stand outside the scope of its locals. Gives the index of the first. */
export function trailingLabelsStart({ statements }: ast.Block): number {
  return statements.findLastIndex((statement) => statement.kind !== "label") + 1;
}

class Resolver {
  readonly #report: Report;
  readonly #locals: Binding[] = [];
  readonly #result: Resolution;
  #function: FunctionScope;
  #call: CallSite | undefined;
  #labelCount = 0;

  constructor(report: Report) {
    this.#report = report;
    this.#function = this.#newFunction(0, false);
    this.#result = {
      environment: this.#bind("_ENV", -1),
      bindings: new Map(),
      labels: new Map(),
      calls: [],
      assignments: [],
      globals: new Map(),
      innerGlobals: new Set(),
      fields: new Set(),
    };
  }

  resolveChunk(chunk: ast.Block): Resolution {
    this.#functionBody([], true, chunk);
    return this.#result;
  }

  #newFunction(depth: number, isVararg: boolean): FunctionScope {
    return {
      depth,
      isVararg,
      firstLocal: this.#locals.length,
      labels: new Map(),
      labelCount: 0,
      loopDepth: 0,
      pending: [],
    };
  }

  #functionBody(parameters: readonly ast.Identifier[], isVararg: boolean, body: ast.Block): void {
    const outer = this.#function;
    this.#function = this.#newFunction(outer.depth + 1, isVararg);
    this.#block(body, parameters);
    for (const { statement } of this.#function.pending) {
      this.#report(statement, `no visible label '${statement.label.name}' for <goto> at line ${statement.line}`);
    }
    this.#function = outer;
  }

  #block(block: ast.Block, declared: readonly ast.Identifier[] = [], until?: ast.Expression): void {
    const scope = this.#function;
    const outerCount = this.#locals.length;
    const outerPending = scope.pending;
    const trailing = until === undefined ? trailingLabelsStart(block) : block.statements.length;
    const labelNames: string[] = [];
    const labels = block.statements.filter(({ kind }) => kind === "label");
    const excess = labels[MAX_LABELS - scope.labelCount];
    if (excess !== undefined) this.#report(excess, `too many labels in one scope (limit is ${MAX_LABELS})`);
    scope.labelCount += labels.length;
    scope.pending = [];
    for (const identifier of declared) this.#declare(identifier);
    block.statements.forEach((statement, index) => {
      if (statement.kind !== "label") this.#statement(statement);
      else if (this.#label(statement, index >= trailing)) labelNames.push(statement.label.name);
    });
    if (until !== undefined) this.#expression(until);
    scope.labelCount -= labels.length;
    for (const name of labelNames) scope.labels.delete(name);
    for (const { statement } of scope.pending) outerPending.push({ statement, localCount: outerCount });
    scope.pending = outerPending;
    this.#locals.length = outerCount;
  }

  #loop(body: ast.Block, declared?: readonly ast.Identifier[], until?: ast.Expression): void {
    this.#function.loopDepth++;
    this.#block(body, declared, until);
    this.#function.loopDepth--;
  }

  #label(statement: ast.LabelStatement, isTrailing: boolean): boolean {
    const scope = this.#function;
    const { name } = statement.label;
    const earlier = scope.labels.get(name);
    if (earlier !== undefined) {
      this.#report(statement, `label '${name}' already defined on line ${earlier.line}`);
      return false;
    }
    const label: Label = { id: ++this.#labelCount, line: statement.line, isTargetFromBelow: false };
    scope.labels.set(name, label);
    this.#result.labels.set(statement, label);
    scope.pending = scope.pending.filter(({ statement: jump, localCount }) => {
      if (jump.label.name !== name) return true;
      this.#result.labels.set(jump, label);
      const skipped = isTrailing ? undefined : this.#locals[localCount];
      if (skipped !== undefined) {
        this.#report(jump, `<goto ${name}> at line ${jump.line} jumps into the scope of local '${skipped.name}'`);
      }
      return false;
    });
    return true;
  }

  #goto(statement: ast.GotoStatement): void {
    const label = this.#function.labels.get(statement.label.name);
    if (label === undefined) {
      this.#function.pending.push({ statement, localCount: this.#locals.length });
    } else {
      label.isTargetFromBelow = true;
      this.#result.labels.set(statement, label);
    }
  }

  #statement(statement: Exclude<ast.Statement, ast.LabelStatement>): void {
    switch (statement.kind) {
      case "local":
        this.#local(statement);
        break;
      case "localFunction":
        this.#declare(statement.name, undefined, statement.value);
        this.#expression(statement.value);
        break;
      case "functionStatement":
        this.#target(statement.target);
        this.#expression(statement.value);
        break;
      case "assign":
        this.#checkLength(statement.targets);
        for (const target of statement.targets) this.#target(target);
        this.#list(statement.values);
        break;
      case "callStatement":
        this.#expression(statement.call);
        break;
      case "do":
        this.#block(statement.body);
        break;
      case "while":
        this.#expression(statement.condition);
        this.#loop(statement.body);
        break;
      case "repeat":
        this.#loop(statement.body, [], statement.condition);
        break;
      case "if":
        for (const { condition, body } of statement.clauses) {
          this.#expression(condition);
          this.#block(body);
        }
        if (statement.otherwise !== undefined) this.#block(statement.otherwise);
        break;
      case "numericFor":
        this.#list([statement.initial, statement.limit, ...(statement.step === undefined ? [] : [statement.step])]);
        this.#loop(statement.body, [statement.variable]);
        break;
      case "genericFor":
        this.#list(statement.values);
        this.#loop(statement.body, statement.variables);
        break;
      case "return":
        this.#list(statement.values);
        break;
      case "break":
        if (this.#function.loopDepth === 0) this.#report(statement, `break outside a loop at line ${statement.line}`);
        break;
      case "goto":
        this.#goto(statement);
        break;
    }
  }

  #local({ names, values }: ast.LocalStatement): void {
    this.#list(values);
    const secondClosable = names.filter(({ attribute }) => attribute === "close")[1];
    if (secondClosable !== undefined) this.#report(secondClosable, "multiple to-be-closed variables in local list");
    names.forEach((name, index) => {
      this.#declare(name, name.attribute, values[index]);
    });
  }

  #target(target: ast.AssignTarget): void {
    this.#expression(target);
    if (this.#call !== undefined) this.#result.assignments.push({ target, within: this.#call });
    const binding = target.kind === "name" ? this.#result.bindings.get(target) : undefined;
    if (target.kind !== "name" || binding?.name !== target.name) return;
    binding.isReassigned = true;
    if (binding.attribute !== undefined) this.#report(target, `attempt to assign to const variable '${target.name}'`);
  }

  #list(expressions: readonly ast.Expression[]): void {
    this.#checkLength(expressions);
    for (const expression of expressions) this.#expression(expression);
  }

  #checkLength(list: readonly ast.Span[]): void {
    if (list.length <= MAX_LIST_LENGTH) return;
    const message = `too many values in one list (limit is ${MAX_LIST_LENGTH})`;
    this.#report(list[MAX_LIST_LENGTH], message, "put them in a table");
  }

  #expression(expression: ast.Expression): void {
    switch (expression.kind) {
      case "name":
        this.#name(expression);
        break;
      case "vararg":
        if (!this.#function.isVararg) this.#report(expression, "cannot use '...' outside a vararg function");
        break;
      case "function":
        this.#functionBody(expression.parameters, expression.isVararg, expression.body);
        break;
      case "table":
        for (const field of expression.fields) {
          if (field.kind === "keyed") this.#expression(field.key);
          this.#expression(field.value);
        }
        break;
      case "binary":
        this.#expression(expression.left);
        this.#expression(expression.right);
        break;
      case "unary":
        this.#expression(expression.operand);
        break;
      case "parenthesized":
        this.#expression(expression.inner);
        break;
      case "index":
        this.#expression(expression.object);
        this.#expression(expression.key);
        if (expression.key.kind === "string") this.#result.fields.add(expression.key.value);
        break;
      case "methodCall":
        this.#expression(expression.object);
        this.#list(expression.arguments);
        break;
      case "call": {
        this.#expression(expression.callee);
        const site: CallSite = { call: expression, within: this.#call };
        this.#result.calls.push(site);
        this.#call = site;
        this.#list(expression.arguments);
        this.#call = site.within;
        break;
      }
    }
  }

  #name(expression: ast.NameExpression): void {
    const { name } = expression;
    const binding = this.#find(name) ?? (this.#find("_ENV") as Binding);
    if (binding.depth !== this.#function.depth) binding.isCaptured = true;
    this.#result.bindings.set(expression, binding);
    if (binding !== this.#result.environment) return;
    const mentions = this.#result.globals.get(name) ?? [];
    if (mentions.push(expression) === 1) this.#result.globals.set(name, mentions);
    if (this.#function.depth > 1) this.#result.innerGlobals.add(name);
    const hint = FORBIDDEN_GLOBALS.get(name);
    if (hint !== undefined) this.#report(expression, `\`${name}\` is not available in the sandbox`, hint);
  }

  #find(name: string): Binding | undefined {
    return this.#locals.findLast((binding) => binding.name === name);
  }

  #declare(identifier: ast.Identifier, attribute?: Binding["attribute"], initializer?: ast.Expression): void {
    if (this.#locals.length - this.#function.firstLocal === MAX_LOCALS) {
      const message = `too many local variables (limit is ${MAX_LOCALS})`;
      this.#report(identifier, message, "end the scope of some with `do ... end`, or keep them in a table");
    }
    this.#result.bindings.set(identifier, this.#bind(identifier.name, identifier.start, attribute, initializer));
  }

  #bind(name: string, start: number, attribute?: Binding["attribute"], initializer?: ast.Expression): Binding {
    const { depth } = this.#function;
    const binding: Binding = { name, attribute, depth, start, initializer, isCaptured: false, isReassigned: false };
    this.#locals.push(binding);
    return binding;
  }
}
