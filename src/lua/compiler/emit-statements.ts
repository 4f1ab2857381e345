import { fuelOf } from "./cost.ts";
import type { EmitContext } from "./emit-context.ts";
import { ExpressionEmitter, isTruthy } from "./emit-expressions.ts";
import { emitGenericFor, emitNumericFor } from "./emit-loops.ts";
import { assignment, ordinaryCode } from "./emit-numbers.ts";
import {
  emitCall,
  emitCheck,
  emitEntry,
  emitInvocation,
  emitLoop,
  emitResults,
  emitSave,
  joinPieces,
  type Piece,
  plain,
  structural,
} from "./emit-points.ts";
import { emitFieldWrite, emitIndexWrite } from "./emit-tables.ts";
import type { Expression, FunctionIr, IfStatement, Statement } from "./ir.ts";
import { isUnboxed } from "./types.ts";

export class StatementEmitter {
  readonly #context: EmitContext;
  readonly #expressions: ExpressionEmitter;
  /** For each label passed so far, the JS loop that leads back to it. */
  readonly #passedLabels = new Map<number, string>();
  #loopLabel = "";
  #labelCount = 0;

  constructor(context: EmitContext, functions: readonly FunctionIr[]) {
    this.#context = context;
    this.#expressions = new ExpressionEmitter(context, functions);
  }

  readonly pieces = (statements: readonly Statement[]): Piece[] =>
    statements.flatMap((statement) => this.#statement(statement));

  #statement(statement: Statement): Piece | Piece[] {
    const context = this.#context;
    const expressions = this.#expressions;
    switch (statement.op) {
      case "assign":
        return this.#simple(() => this.#assign(statement.variable, statement.value));
      case "assignUpvalue":
        return this.#simple(() => this.#assignCell(context.upvalue(statement.upvalue), statement.value));
      case "box": {
        const value = ordinaryCode(context.variable(statement.from));
        return plain(`${context.target(statement.variable).code}=newCell(${value});`);
      }
      case "store":
        return this.#simple(() => {
          const object = expressions.boxedAtom(statement.object);
          const { key } = statement;
          if (key.op === "string") {
            return emitFieldWrite(context, statement, key.value, object, expressions.boxedAtom(statement.value));
          }
          return emitIndexWrite(
            context,
            statement,
            object,
            expressions.boxedAtom(key),
            expressions.boxedAtom(statement.value),
          );
        });
      case "fill":
        return this.#simple(() => {
          const values = emitResults(context, expressions, statement.list);
          return `fillTable(${context.variable(statement.table).code},${statement.firstIndex},${values})`;
        });
      case "call":
        return emitCall(context, expressions, statement);
      case "return":
        return plain(`return ${context.sequence(() => emitResults(context, expressions, statement.list))};`);
      case "if":
        return this.#if(statement);
      case "loop":
        return this.#inLoop((label) => [
          emitLoop(context, label, ";;", statement.point, fuelOf(statement.body), () => this.pieces(statement.body)),
        ]);
      case "numericFor":
        return this.#inLoop((label) => emitNumericFor(context, statement, label, this.pieces));
      case "genericFor":
        return this.#inLoop((label) => emitGenericFor(context, statement, label, this.pieces));
      case "break":
        return plain(`break ${this.#loopLabel};`);
      case "block":
        return this.#block(statement.body);
      case "goto": {
        const loop = this.#passedLabels.get(statement.label);
        return plain(loop === undefined ? `break G${statement.label};` : `jump=${statement.label};continue ${loop};`);
      }
      case "enter":
        return emitEntry(context, statement.point, fuelOf(context.ir.body));
      case "openClosable": {
        const value = context.variable(statement.variable).code;
        const at = context.atNamed(statement.line, [context.ir.variables[statement.variable].name ?? "(for state)"]);
        return plain(`if(${isTruthy(value)})${at},openClosable(${value});`);
      }
      case "close": {
        const { point } = statement;
        const at = context.atNamed(context.ir.points[point - 1].line, ["metamethod 'close'"], 2);
        const run = emitInvocation(context, `(${at},meter.depth=depth,closeLast())`);
        const isOpen = isTruthy(context.variable(statement.variable).code);
        return { code: `if(${isOpen}){${run}if(r===UNWIND)${emitSave(context, point)}}`, lastPoint: point };
      }
      case "label":
        throw new Error("a label stands outside a block");
    }
  }

  #simple(build: () => string): Piece {
    return plain(`${this.#context.sequence(build)};`);
  }

  #assign(index: number, node: Expression): string {
    const context = this.#context;
    const { code, type } = context.variable(index);
    if (context.ir.variables[index].holds === "cell") return this.#assignCell(code, node);
    const value = isUnboxed(type) ? this.#expressions.value(node) : this.#expressions.boxedValue(node);
    return assignment(context, context.target(index), value);
  }

  #assignCell(cell: string, node: Expression): string {
    return `${cell}.set(${this.#expressions.boxedValue(node).code})`;
  }

  #inLoop(build: (label: string) => Piece[]): Piece[] {
    const outer = this.#loopLabel;
    this.#loopLabel = `L${++this.#labelCount}`;
    this.#context.loopDepth++;
    const pieces = build(this.#loopLabel);
    this.#context.loopDepth--;
    this.#loopLabel = outer;
    return pieces;
  }

  /** Clauses stand side by side in one labelled block, so that a long chain does not nest. */
  #if({ clauses, otherwise }: IfStatement): Piece {
    const context = this.#context;
    const label = `I${++this.#labelCount}`;
    const pieces = clauses.flatMap(({ before, condition, body }): Piece[] => {
      const prelude = this.pieces(before);
      const test = this.#expressions.condition(condition);
      const { code, lastPoint } = joinPieces(context, this.pieces(body));
      const isReentered = context.options.isResumed && lastPoint !== 0 ? "point!==0||" : "";
      return [...prelude, { code: `if(${isReentered}(${test})){${code}\nbreak ${label}}`, lastPoint }];
    });
    const all = joinPieces(context, pieces.concat(this.pieces(otherwise)));
    return { ...all, code: `${label}:{${all.code}}` };
  }

  /** A label ends a JS block that opens at the top. A jump forward breaks out of it; one back goes by way of the top. */
  #block(body: readonly Statement[]): Piece {
    const context = this.#context;
    const labels = body.filter((statement) => statement.op === "label");
    const reachedFromBelow = labels.filter(({ point }) => point !== undefined);
    const loop = `B${++this.#labelCount}`;
    const loopCount = reachedFromBelow.length > 0 ? 1 : 0;
    const fuel = fuelOf(body);
    context.loopDepth += loopCount;
    const pieces = body.flatMap((statement) => {
      if (statement.op !== "label") return this.#statement(statement);
      this.#passedLabels.set(statement.label, loop);
      return [structural("}"), ...(statement.point === undefined ? [] : [emitCheck(context, statement.point, fuel)])];
    });
    context.loopDepth -= loopCount;
    const { code, lastPoint } = joinPieces(context, pieces);
    const opening = labels
      .map(({ label }) => `G${label}:{`)
      .reverse()
      .join("");
    if (loopCount === 0) return { code: opening + code, lastPoint };
    const jumps = reachedFromBelow.map(({ label }) => `if(jump===${label}){jump=0;break G${label}}`).join("");
    return { code: `${context.local("jump")}=0;${loop}:for(;;){${opening}${jumps}${code}\nbreak}`, lastPoint };
  }
}
