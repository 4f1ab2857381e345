/**
 * A function as a flat list of statements, spelled without lines, slots or function numbers. Temporaries are written out
 * where they are used, and a cell reads as a plain local, so an edit elsewhere changes no statement's text.
 */
import {
  type CallStatement,
  childrenOf,
  type Expression,
  type FunctionIr,
  type Statement,
  type ValueList,
} from "../compiler/ir.ts";
import type { Alignable } from "./align.ts";

export interface Entry extends Alignable {
  /** The functions that are written in it. */
  readonly closures: readonly number[];
  /** Absent where a block opens or closes. */
  readonly statement: Statement | undefined;
  /** How many blocks enclose it. */
  readonly depth: number;
}

export interface Local {
  readonly name: string;
  readonly isCell: boolean;
  /** The entry that declares it, or -1 for a parameter. */
  entry: number;
  /** Its only value, if it is never assigned again. */
  constant: Expression | undefined;
  /** Whether one call of the function may declare it many times. */
  isRepeated: boolean;
  isMentioned: boolean;
}

/** What outlining needs of the two programs that are being compared. */
export interface Speller {
  readonly functions: readonly FunctionIr[];
  /** Equal for functions that are written alike. */
  digestOf(index: number): string;
  /** Equal texts give equal results, which are short. */
  shorten(text: string): string;
}

/** The answer to these waits does not depend on their arguments. */
const ANY_ARGUMENTS = /(?:^|\.)(?:sleep|sleep_until|checkpoint)$/;
/** The answer to these fits only what their first argument asked for, and to the next two, only what all did. */
const FIRST_ARGUMENT = /(?:^|\.)(?:effects?|take|interest|query|select|receive|exchange|spawn|exec|map)$/;
const ALL_ARGUMENTS = /(?:^|\.)(?:join|race)$/;

export class Outline {
  readonly ir: FunctionIr;
  readonly entries: Entry[] = [];
  readonly entryOfPoint: number[] = [];
  /** By variable. A cell, and the temporary from which it is made, are one local. */
  readonly locals = new Map<number, Local>();
  readonly closables = new Set<number>();
  readonly #speller: Speller;
  /** For each temporary, what it has held since each point. */
  readonly #temporaries = new Map<number, { since: number; text: string }[]>();
  readonly #declared = new Set<Local>();
  #closures: number[] = [];
  #lastPoint = 0;
  #depth = 0;
  #loopDepth = 0;

  constructor(ir: FunctionIr, speller: Speller) {
    this.ir = ir;
    this.#speller = speller;
    for (const [index, { name, holds }] of ir.variables.entries()) {
      if (name === undefined) continue;
      const isCell = holds === "cell";
      this.locals.set(index, { name, isCell, entry: -1, constant: undefined, isRepeated: false, isMentioned: false });
    }
    this.#findBoxes(ir.body);
    for (let index = 0; index < ir.parameterCount + Number(ir.isVararg); index++)
      this.#declared.add(this.locals.get(index) as Local);
    this.#block(ir.body);
  }

  /** How the value that a temporary holds at a point was computed. */
  temporaryAt(variable: number, point: number): string {
    return this.#temporaries.get(variable)?.findLast(({ since }) => since < point)?.text ?? "";
  }

  #findBoxes(statements: readonly Statement[]): void {
    for (const statement of statements) {
      if (statement.op === "box") this.locals.set(statement.from, this.locals.get(statement.variable) as Local);
      for (const inner of childrenOf(statement)) this.#findBoxes(inner);
    }
  }

  #block(statements: readonly Statement[]): void {
    const loopDepth = this.#loopDepth;
    for (const statement of statements) this.#statement(statement);
    this.#loopDepth = loopDepth;
  }

  #nested(statements: readonly Statement[], isLoop: boolean): void {
    this.#depth++;
    this.#loopDepth += Number(isLoop);
    this.#block(statements);
    this.#loopDepth -= Number(isLoop);
    this.#depth--;
  }

  #statement(statement: Statement): void {
    switch (statement.op) {
      case "assign":
        this.#assign(statement);
        break;
      case "assignUpvalue":
        this.#add(`${this.ir.upvalues[statement.upvalue].name} =`, this.#spell(statement.value), statement);
        break;
      case "store": {
        const [object, key, value] = [statement.object, statement.key, statement.value].map((it) => this.#spell(it));
        const table = statement.object.op === "variable" ? statement.object.index : -1;
        if (this.#temporaries.has(table)) this.#extend(table, `[${key}]=${value}`);
        this.#add(`${object}[${key}] =`, value, statement);
        break;
      }
      case "fill":
        this.#extend(statement.table, this.#spellList(statement.list).join());
        break;
      case "call":
        this.#call(statement);
        break;
      case "return":
        this.#add("return", this.#spellList(statement.list).join());
        break;
      case "if":
        for (const [index, { before, condition, body }] of statement.clauses.entries()) {
          this.#block(before);
          this.#add(index === 0 ? "if" : "elseif", this.#spell(condition));
          this.#nested(body, false);
        }
        if (statement.otherwise.length > 0) this.#add("else", "");
        this.#nested(statement.otherwise, false);
        this.#add("end", "");
        break;
      case "loop":
        this.#loop(statement, []);
        break;
      case "numericFor":
        this.#loop(statement, [statement.counter, statement.limit, statement.step]);
        break;
      case "genericFor":
        this.#loop(statement, [statement.iterator, statement.state, statement.control]);
        break;
      case "block":
        this.#block(statement.body);
        break;
      case "label":
        this.#add("label", "", undefined, statement.point);
        // A jump from below repeats the rest of the block.
        if (statement.point !== undefined) this.#loopDepth++;
        break;
      case "openClosable":
        this.closables.add(statement.variable);
        break;
      case "close":
        this.#add(`close ${this.#spellVariable(statement.variable)}`, "", undefined, statement.point);
        break;
      case "enter":
        this.#add("enter", [...this.#declared].map(({ name }) => name).join(), undefined, statement.point);
        break;
      case "break":
      case "goto":
        this.#add(statement.op, "");
        break;
    }
  }

  #loop(statement: Statement & { op: "loop" | "numericFor" | "genericFor" }, hidden: readonly number[]): void {
    const header = hidden.map((variable) => this.#spellVariable(variable)).join();
    for (const [position, variable] of hidden.entries()) this.#extend(variable, `${statement.op} ${position}`);
    this.#add(statement.op, header, undefined, statement.point);
    this.#nested(childrenOf(statement).flat(), true);
    this.#add("end", "");
  }

  #assign(statement: Statement & { op: "assign" }): void {
    const { variable, value } = statement;
    const local = this.locals.get(variable);
    if (local === undefined) {
      this.#extend(variable, this.#spell(value));
      return;
    }
    // A local function that is also assigned elsewhere is declared first, and set by the next statement.
    if (value.op === "closure" && local.entry === this.entries.length - 1 && local.constant?.op === "nil") {
      this.entries.pop();
      this.#declared.delete(local);
    }
    const text = this.#spell(value);
    const isNew = this.#declare(local);
    local.constant = isNew ? value : undefined;
    this.#add(`${isNew ? "local " : ""}${local.name} =`, text, statement);
  }

  #call(statement: CallStatement): void {
    const { point, into } = statement;
    const parts = [this.#spell(statement.callee), ...this.#spellList(statement.list)];
    const targets = into === "return" ? [] : into.map((variable) => this.locals.get(variable));
    for (const local of targets) if (local !== undefined) this.#declare(local);
    const destination = into === "return" ? into : targets.map((local) => local?.name).join();
    this.#add(identityOfCall(parts), `${parts.join()} -> ${destination}`, statement, point);
    for (const [position, variable] of (into === "return" ? [] : into).entries())
      if (targets[position] === undefined) this.#extend(variable, `(${parts.join()})#${position}`);
  }

  #declare(local: Local): boolean {
    if (this.#declared.has(local)) return false;
    this.#declared.add(local);
    local.entry = this.entries.length;
    local.isRepeated = this.#loopDepth > 0;
    return true;
  }

  #add(identity: string, detail: string, statement?: Statement, point?: number): void {
    const closures = this.#closures;
    const digests = closures.map((index) => this.#speller.digestOf(index));
    const text = this.#speller.shorten(`${identity} ${detail} ${digests.join()}`);
    this.#closures = [];
    if (point !== undefined) {
      this.entryOfPoint[point] = this.entries.length;
      this.#lastPoint = point;
    }
    this.entries.push({ identity, text, closures, statement, depth: this.#depth });
  }

  #extend(temporary: number, text: string): void {
    const history = this.#temporaries.get(temporary) ?? [];
    const earlier = history.at(-1)?.text;
    const whole = earlier === undefined ? text : `${earlier};${text}`;
    this.#temporaries.set(temporary, history);
    history.push({ since: this.#lastPoint, text: this.#speller.shorten(whole) });
  }

  #spellList({ values, rest }: ValueList): string[] {
    const singles = values.map((value) => this.#spell(value));
    return rest === undefined ? singles : [...singles, this.#spellVariable(rest)];
  }

  #spellVariable(variable: number): string {
    const local = this.locals.get(variable);
    if (local === undefined) return this.temporaryAt(variable, Number.POSITIVE_INFINITY);
    local.isMentioned = true;
    return local.name;
  }

  #spell(node: Expression): string {
    switch (node.op) {
      case "nil":
        return "nil";
      case "string":
        return JSON.stringify(node.value);
      case "boolean":
      case "integer":
      case "float":
        return `${node.op}:${node.value}`;
      case "variable":
        return this.#spellVariable(node.index);
      case "upvalue":
        return this.ir.upvalues[node.index].name;
      case "element":
        return `${this.#spellVariable(node.list)}#${node.index}`;
      case "closure":
        this.#closures.push(node.function);
        for (const { from, index } of this.#speller.functions[node.function].upvalues)
          if (from === "variable") this.#spellVariable(index);
        return "function";
      case "table":
        return `{${node.items.map(({ key, value }) => `${JSON.stringify(key ?? 0)}=${this.#spell(value)}`).join()}}`;
      case "index": {
        const { object, key } = node;
        const isName = key.op === "string" && /^\w+$/.test(key.value);
        return `${this.#spell(object)}${isName ? `.${key.value}` : `[${this.#spell(key)}]`}`;
      }
      case "not":
      case "unary":
        return `(${node.op === "not" ? node.op : node.operator} ${this.#spell(node.operand)})`;
      default:
        return `(${this.#spell(node.left)} ${node.op === "binary" ? node.operator : node.op} ${this.#spell(node.right)})`;
    }
  }
}

/** Takes the spellings of the callee and the arguments. An edit may change whatever this leaves out. */
function identityOfCall([callee = "", ...given]: readonly string[]): string {
  if (callee === "_ENV.pcall") return identityOfCall(given);
  if (callee === "_ENV.xpcall") return identityOfCall(given.toSpliced(1, 1));
  if (ALL_ARGUMENTS.test(callee)) return `${callee}(${given.join()})`;
  const isNamedByFirst = FIRST_ARGUMENT.test(callee) || (!ANY_ARGUMENTS.test(callee) && given[0]?.startsWith('"'));
  return `${callee}(${isNamedByFirst ? given[0] : ""})`;
}
