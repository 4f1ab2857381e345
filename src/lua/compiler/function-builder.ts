/** The function being lowered: its slots, points and upvalues, and the list that statements are added to. */
import type { Expression, FunctionIr, Statement, Variable } from "./ir.ts";
import { describeOperand } from "./operand-names.ts";
import { type Binding, isCell } from "./resolve.ts";

export class FunctionBuilder {
  readonly ir: FunctionIr;
  readonly index: number;
  /** The variable that holds `...`. */
  varargs = -1;
  readonly #parent: FunctionBuilder | undefined;
  /** The local that a `local function` declares, which its own closure captures before it is set. */
  readonly #self: Binding | undefined;
  readonly #slots: number[] = [];
  readonly #variables = new Map<Binding, number>();
  readonly #upvalues = new Map<Binding, number>();
  readonly #nameCounts = new Map<string, number>();
  #statements: Statement[];

  constructor(ir: FunctionIr, index: number, parent: FunctionBuilder | undefined, self: Binding | undefined) {
    this.ir = ir;
    this.index = index;
    this.#parent = parent;
    this.#self = self;
    this.#statements = ir.body;
  }

  /** How many slots are in use. */
  get top(): number {
    return this.#slots.length;
  }

  emit(statement: Statement): void {
    this.#statements.push(statement);
  }

  /** The statements that `build` emits, as a list of their own. */
  collect(build: () => void): Statement[] {
    const outer = this.#statements;
    const collected: Statement[] = [];
    this.#statements = collected;
    build();
    this.#statements = outer;
    return collected;
  }

  push(holds: Variable["holds"] = "value"): number {
    const firstPoint = this.ir.points.length + 1;
    const index = this.ir.variables.push({ slot: this.top, holds, firstPoint, lastPoint: 0 }) - 1;
    this.#slots.push(index);
    return index;
  }

  /** Frees the slots from `top` up. Their variables may still be read by the next statement. */
  release(top: number): void {
    while (this.top > top) this.ir.variables[this.#slots.pop() as number].lastPoint = this.ir.points.length;
  }

  /** Evaluates `value` now into slot `top`, freeing the temporaries that it was made from. */
  keep(value: Expression, top: number): number {
    const isInPlace = value.op === "variable" && value.index === this.#slots[top] && this.top === top + 1;
    if (isInPlace && this.ir.variables[value.index].name === undefined) return value.index;
    this.release(top);
    const variable = this.push();
    const origin = describeOperand(this.ir, value);
    if (origin !== "" && value.op !== "string") this.ir.variables[variable].origin = origin;
    this.emit({ op: "assign", variable, value });
    return variable;
  }

  /** Makes the temporary that holds a local's first value into that local. */
  declare(binding: Binding, temporary: number): number {
    let index = temporary;
    const { variables, points } = this.ir;
    if (isCell(binding)) {
      const { slot } = variables[temporary];
      variables[temporary].lastPoint = points.length;
      index = variables.push({ slot, holds: "cell", firstPoint: points.length + 1, lastPoint: 0 }) - 1;
      this.#slots[slot] = index;
      this.emit({ op: "box", variable: index, from: temporary });
    }
    variables[index].name = binding.name;
    delete variables[index].origin;
    this.#variables.set(binding, index);
    return index;
  }

  reference(binding: Binding): Expression & { op: "variable" | "upvalue" } {
    const variable = this.#variables.get(binding);
    if (variable !== undefined) return { op: "variable", index: variable };
    let index = this.#upvalues.get(binding);
    if (index === undefined) {
      const source = binding === this.#self && !isCell(binding) ? undefined : this.#parent?.reference(binding);
      const from = source?.op ?? (this.#parent === undefined ? "upvalue" : "self");
      index =
        this.ir.upvalues.push({ name: binding.name, isCell: isCell(binding), from, index: source?.index ?? 0 }) - 1;
      this.#upvalues.set(binding, index);
    }
    return { op: "upvalue", index };
  }

  /** Whether an expression gives the same value after any call. */
  isStable(expression: Expression): boolean {
    switch (expression.op) {
      case "nil":
      case "boolean":
      case "integer":
      case "float":
      case "string":
      case "element":
        return true;
      case "variable":
        return this.ir.variables[expression.index].holds !== "cell";
      case "upvalue":
        return !this.ir.upvalues[expression.index].isCell;
      default:
        return false;
    }
  }

  point(what: string, line: number): number {
    return this.ir.points.push({ name: this.numbered(what), line, slotCount: this.top });
  }

  /** Tells apart the things in this function that have one name. */
  numbered(name: string): string {
    const count = (this.#nameCounts.get(name) ?? 0) + 1;
    this.#nameCounts.set(name, count);
    return count === 1 ? name : `${name}#${count}`;
  }
}
