/** A function's statements as one list with jumps, so that it can be entered anywhere by an index: the `pc`. */
import type {
  CallStatement,
  Expression,
  FunctionIr,
  GenericForStatement,
  IfStatement,
  NumericForStatement,
  Statement,
} from "../compiler/ir.ts";
import { fuelOf } from "./cost.ts";

export type SimpleStatement = Statement & {
  op: "assign" | "assignUpvalue" | "box" | "store" | "fill" | "return" | "openClosable" | "close" | "call";
};

/** A place to jump to. Its `pc` is known once the list reaches it. */
export interface Target {
  pc: number;
}

export type Instruction =
  | SimpleStatement
  /** Follows a call or a `close`, and is where its frame resumes. */
  | { op: "results"; point: number; into: CallStatement["into"] }
  /** Charges fuel, and may pause. Its frame resumes at the next instruction. */
  | { op: "check"; point: number; fuel: number; isLoop: boolean }
  | { op: "jump"; target: Target }
  /** These two jump when the condition fails, or the loop is over. */
  | { op: "test"; condition: Expression; target: Target }
  | { op: "forTest"; loop: NumericForStatement; target: Target }
  /** Keeps an iterator's first result. If that is nil, the instruction before goes to `target` instead. */
  | { op: "forControl"; loop: GenericForStatement; target: Target }
  | { op: "forPrepare" | "forNext"; loop: NumericForStatement };

const CHECK_FUEL = 2;
const ITERATOR_FUEL = 3;

export class Flow {
  readonly instructions: Instruction[] = [];
  /** By point: where a frame that was saved there goes on. */
  readonly resumePcs: number[] = [];
  readonly #ir: FunctionIr;
  readonly #starts = new Map<Statement | IfStatement["clauses"][number], number>();
  readonly #labels = new Map<number, Target>();
  #loopEnd: Target = { pc: 0 };

  constructor(ir: FunctionIr) {
    this.#ir = ir;
    this.#addAll(ir.body);
    this.instructions.push({ op: "return", list: { values: [] } });
  }

  /** Where a statement begins, or a clause's condition is tested. */
  pcOf(node: Statement | IfStatement["clauses"][number]): number {
    return this.#starts.get(node) as number;
  }

  /** What the check at a point charges; nothing at a call. */
  fuelAt(point: number): number {
    const before = this.instructions[this.resumePcs[point] - 1];
    return before.op === "check" ? before.fuel : 0;
  }

  #addAll(statements: readonly Statement[]): void {
    let blockFuel: number | undefined;
    for (const statement of statements) {
      this.#starts.set(statement, this.instructions.length);
      if (statement.op !== "label") {
        this.#add(statement);
        continue;
      }
      this.#reach(this.#label(statement.label));
      blockFuel ??= fuelOf(statements);
      if (statement.point !== undefined) this.#check(statement.point, blockFuel, true);
    }
  }

  #add(statement: Exclude<Statement, { op: "label" }>): void {
    const { instructions } = this;
    switch (statement.op) {
      case "enter":
        this.#check(statement.point, fuelOf(this.#ir.body), false);
        break;
      case "call":
      case "close": {
        const { point } = statement;
        this.resumePcs[point] = instructions.push(statement);
        instructions.push({ op: "results", point, into: statement.op === "call" ? statement.into : [] });
        break;
      }
      case "if":
        this.#if(statement);
        break;
      case "loop":
        this.#loop(() => {
          this.#check(statement.point, fuelOf(statement.body), true);
          this.#addAll(statement.body);
        });
        break;
      case "numericFor":
        instructions.push({ op: "forPrepare", loop: statement });
        this.#loop((target) => {
          instructions.push({ op: "forTest", loop: statement, target });
          this.#check(statement.point, fuelOf(statement.body), true);
          this.#addAll(statement.body);
          instructions.push({ op: "forNext", loop: statement });
        });
        break;
      case "genericFor":
        this.#loop((target) => {
          this.#check(statement.point, fuelOf(statement.body) + ITERATOR_FUEL, true);
          this.#addAll([statement.call]);
          instructions.push({ op: "forControl", loop: statement, target });
          this.#addAll(statement.body);
        });
        break;
      case "block":
        this.#addAll(statement.body);
        break;
      case "break":
      case "goto":
        instructions.push({
          op: "jump",
          target: statement.op === "goto" ? this.#label(statement.label) : this.#loopEnd,
        });
        break;
      default:
        instructions.push(statement);
    }
  }

  #if({ clauses, otherwise }: IfStatement): void {
    const end = { pc: 0 };
    for (const clause of clauses) {
      const next = { pc: 0 };
      this.#addAll(clause.before);
      this.#starts.set(clause, this.instructions.push({ op: "test", condition: clause.condition, target: next }) - 1);
      this.#addAll(clause.body);
      this.instructions.push({ op: "jump", target: end });
      this.#reach(next);
    }
    this.#addAll(otherwise);
    this.#reach(end);
  }

  #loop(addTurn: (end: Target) => void): void {
    const outer = this.#loopEnd;
    const start = { pc: this.instructions.length };
    this.#loopEnd = { pc: 0 };
    addTurn(this.#loopEnd);
    this.instructions.push({ op: "jump", target: start });
    this.#reach(this.#loopEnd);
    this.#loopEnd = outer;
  }

  #check(point: number, fuel: number, isLoop: boolean): void {
    this.resumePcs[point] = this.instructions.push({ op: "check", point, fuel: fuel + CHECK_FUEL, isLoop });
  }

  #label(label: number): Target {
    const target = this.#labels.get(label) ?? { pc: 0 };
    this.#labels.set(label, target);
    return target;
  }

  #reach(target: Target): void {
    target.pc = this.instructions.length;
  }
}
