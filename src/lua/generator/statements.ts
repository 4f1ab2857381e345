/**
 * Statements keep their loops and branches, so that V8 optimises them well. Code that is entered at a point holds only
 * what can run from there: inside a loop, it skips what stands before that point for as long as `isSeeking`.
 */
import { childrenOf, type IfStatement, type Statement } from "../compiler/ir.ts";
import { siteOf } from "../runtime/site.ts";
import { emitCall, emitResults, emitResumable, invoke, saveIfUnwinding } from "./calls.ts";
import type { Context } from "./context.ts";
import { assign, box } from "./convert.ts";
import {
  emitBranch,
  emitKey,
  emitOrdinary,
  emitSettled,
  emitValue,
  inBlock,
  truthOf,
  upvalueCode,
} from "./expressions.ts";
import { emitGenericFor, emitLoop, emitNumericFor, emitPause, type Loop } from "./loops.ts";
import { emitElementWrite, emitFieldWrite } from "./tables.ts";

/** More than V8 would optimise. The interpreter runs the rest, and loops in it get code of their own. */
const MAX_STATEMENTS = 1000;

export class StatementEmitter {
  readonly #context: Context;
  /** The statements that hold the entry. */
  readonly #sought = new Set<Statement>();
  /** For each label passed so far, the JS loop that leads back to it. */
  readonly #passedLabels = new Map<number, string>();
  #loopLabel = "";
  #blockLabel = "";
  #loopDepth = 0;
  #statementCount = 0;

  constructor(context: Context) {
    this.#context = context;
    if (context.entry === 0) return;
    this.#seek(context.ir.body);
    const outermost = [...this.#sought].findLast(isLoop);
    context.firstPc = outermost === undefined ? context.flow.resumePcs[context.entry] : context.flow.pcOf(outermost);
  }

  emitAll(statements: readonly Statement[]): void {
    const sought = statements.findIndex((statement) => this.#sought.has(statement));
    let isReachable = true;
    for (const [position, statement] of statements.entries()) {
      if (statement.op === "label") {
        this.#label(statement, position < sought);
        isReachable = true;
      } else if (position < sought) {
        this.#unlessSeeking(() => {
          isReachable &&= this.#statement(statement);
        });
      } else if (isReachable || position === sought) {
        isReachable = this.#statement(statement);
      }
    }
  }

  #seek(statements: readonly Statement[]): boolean {
    const found = statements.find(
      (statement) =>
        ("point" in statement && statement.point === this.#context.entry) ||
        childrenOf(statement).some((children) => this.#seek(children)),
    );
    if (found !== undefined) this.#sought.add(found);
    return found !== undefined;
  }

  /** What stands before the entry can run only on a later turn of a loop. */
  #unlessSeeking(build: () => void): void {
    if (this.#loopDepth === 0) return;
    this.#context.emit(`if(!${this.#context.local("isSeeking")}){`);
    build();
    this.#context.emit("}");
  }

  /** Gives false if what follows is not to be emitted. */
  #statement(statement: Exclude<Statement, { op: "label" }>): boolean {
    const context = this.#context;
    const pc = context.flow.pcOf(statement);
    const isSought = this.#sought.has(statement);
    const isJump = statement.op === "break" || statement.op === "goto" || statement.op === "block";
    context.begin(pc);
    if (!isSought && !isJump && (!context.hasRun(pc) || ++this.#statementCount > MAX_STATEMENTS)) {
      context.exit();
      return false;
    }
    switch (statement.op) {
      case "call":
        return emitCall(context, statement);
      case "if":
        this.#if(statement);
        break;
      case "loop":
        this.#inLoop(statement, (loop) => emitLoop(context, loop, statement.point));
        break;
      case "numericFor":
        this.#inLoop(statement, (loop) => emitNumericFor(context, statement, loop));
        break;
      case "genericFor":
        this.#inLoop(statement, (loop) => emitGenericFor(context, statement, loop));
        break;
      case "block":
        this.#block(statement);
        break;
      case "break":
        context.emit(`break ${this.#loopLabel};`);
        break;
      case "goto": {
        const loop = this.#passedLabels.get(statement.label);
        context.emit(loop === undefined ? `break G${statement.label};` : `jump=${statement.label};continue ${loop};`);
        break;
      }
      case "enter":
        this.#check(statement.point);
        break;
      case "openClosable":
      case "close":
        this.#closable(statement);
        break;
      default:
        this.#simple(statement);
    }
    return true;
  }

  #simple(statement: Statement & { op: "assign" | "assignUpvalue" | "box" | "store" | "fill" | "return" }): void {
    const context = this.#context;
    switch (statement.op) {
      case "assign": {
        const target = context.variable(statement.variable);
        const value = emitValue(context, statement.value);
        if (context.ir.variables[statement.variable].holds !== "cell") assign(context, target, value, value.kinds);
        else context.emit(`${target.code}.set(${box(context, value, value.kinds)});`);
        break;
      }
      case "assignUpvalue":
        context.emit(`${upvalueCode(context, statement.upvalue)}.set(${emitOrdinary(context, statement.value)});`);
        break;
      case "box":
        context.emit(
          `${context.variable(statement.variable).code}=newCell(${box(context, context.variable(statement.from))});`,
        );
        break;
      case "store": {
        const { key, value } = statement;
        const object = emitSettled(context, statement.object);
        if (key.op === "string") emitFieldWrite(context, statement, key.value, object, emitValue(context, value));
        else emitElementWrite(context, statement, object, emitKey(context, key), emitValue(context, value));
        break;
      }
      case "fill":
        context.mayThrow = true;
        context.emit(
          `fillTable(${context.variable(statement.table).code},${statement.firstIndex},${emitResults(context, statement.list)});`,
        );
        break;
      case "return":
        context.mayThrow ||= statement.list.rest !== undefined;
        context.emit(`return ${emitResults(context, statement.list)};`);
    }
  }

  #closable(statement: Statement & { op: "openClosable" | "close" }): void {
    const context = this.#context;
    const value = context.variable(statement.variable);
    const isSought = this.#sought.has(statement);
    if (value.tag === "nil" && !isSought) return;
    context.emit(`if(${isSought ? `${context.local("isSeeking")}||` : ""}${truthOf(value)}){`);
    context.at(siteOf(context.ir, statement));
    if (statement.op === "openClosable") {
      context.emit(`openClosable(${box(context, value)});`);
    } else {
      if (isSought) emitResumable(context, () => invoke(context, "closeLast()"));
      else invoke(context, "closeLast()");
      saveIfUnwinding(context, statement.point);
    }
    context.emit("}");
  }

  /** A function's entry also watches the depth of the JS stack. One that neither calls nor loops leaves both to its caller. */
  #check(point: number): void {
    const context = this.#context;
    const isLeaf = context.ir.points.length === 1 && !context.prototype.program.isSingleStep;
    if (point === context.entry) context.emit(`if(${context.local("isSeeking")})isSeeking=false;else`);
    context.emit(`{meter.fuel-=${context.flow.fuelAt(point)};`);
    if (!isLeaf) emitPause(context, point, point === 1 ? "depth" : "0");
    context.emit("}");
  }

  #label({ label, point }: Statement & { op: "label" }, isBeforeEntry: boolean): void {
    this.#passedLabels.set(label, this.#blockLabel);
    this.#context.emit("}");
    if (point === undefined) return;
    if (isBeforeEntry) this.#unlessSeeking(() => this.#check(point));
    else this.#check(point);
  }

  #inLoop(statement: Statement & { body: Statement[] }, build: (loop: Loop) => void): void {
    const outer = this.#loopLabel;
    const label = this.#context.label();
    this.#loopLabel = label;
    this.#loopDepth++;
    build({ label, isSought: this.#sought.has(statement), emitBody: () => this.emitAll(statement.body) });
    this.#loopDepth--;
    this.#loopLabel = outer;
  }

  /** Clauses stand side by side in one labelled block, so that a long chain does not nest. */
  #if({ clauses, otherwise }: IfStatement): void {
    const context = this.#context;
    const isSought = (statements: readonly Statement[]): boolean => statements.some((each) => this.#sought.has(each));
    const sought = isSought(otherwise)
      ? clauses.length
      : clauses.findIndex(({ before, body }) => isSought(before) || isSought(body));
    inBlock(context, (end) => {
      for (const [position, clause] of clauses.entries()) {
        const pc = context.flow.pcOf(clause);
        const emitTest = (skipped: string): void => {
          context.begin(pc);
          if (context.hasRun(pc)) emitBranch(context, clause.condition, false, skipped);
          else context.exit();
        };
        const emitClause = (): void =>
          inBlock(context, (skipped) => {
            if (isSought(clause.body)) {
              this.#unlessSeeking(() => {
                this.emitAll(clause.before);
                emitTest(skipped);
              });
            } else {
              this.emitAll(clause.before);
              emitTest(skipped);
            }
            if (context.hasRun(pc) || isSought(clause.body)) this.emitAll(clause.body);
            context.emit(`break ${end};`);
          });
        if (position < sought) this.#unlessSeeking(emitClause);
        else emitClause();
        if (position > sought && !context.hasRun(pc)) return;
      }
      this.emitAll(otherwise);
    });
  }

  /** A label ends a JS block that opens at the top. A jump forward breaks out of it; one back goes by way of the top. */
  #block(statement: Statement & { op: "block" }): void {
    const context = this.#context;
    const labels = statement.body.filter((each) => each.op === "label");
    const opening = labels
      .map(({ label }) => `G${label}:{`)
      .reverse()
      .join("");
    if (!isLoop(statement)) {
      context.emit(opening);
      this.emitAll(statement.body);
      return;
    }
    const outer = this.#blockLabel;
    const jumps = labels.flatMap(({ label, point }) =>
      point === undefined ? [] : [`if(jump===${label}){jump=0;break G${label}}`],
    );
    this.#blockLabel = context.label();
    context.emit(`${context.local("jump")}=0;${this.#blockLabel}:for(;;){${opening}${jumps.join("")}`);
    this.#loopDepth++;
    this.emitAll(statement.body);
    this.#loopDepth--;
    this.#blockLabel = outer;
    context.emit("break}");
  }
}

function isLoop(statement: Statement): boolean {
  if (statement.op === "block") return statement.body.some((each) => each.op === "label" && each.point !== undefined);
  return "body" in statement;
}
