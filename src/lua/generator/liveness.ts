/** Which variables matter before each instruction. The IR says that only of its points. */
import type { Expression, FunctionIr, ValueList } from "../compiler/ir.ts";
import type { Flow, Instruction } from "../interpreter/flow.ts";

export class Liveness {
  /** By variable: the last instruction that assigns it. */
  readonly lastWrites: number[];
  readonly #firstWrites: number[];
  readonly #lastUses: number[];
  /** By slot: the variables that take it, in order. */
  readonly #owners: number[][] = [];
  readonly #functions: readonly FunctionIr[];
  readonly #ir: FunctionIr;

  constructor(functions: readonly FunctionIr[], ir: FunctionIr, { instructions, resumePcs }: Flow) {
    this.#functions = functions;
    this.#ir = ir;
    this.lastWrites = ir.variables.map(() => -1);
    this.#firstWrites = ir.variables.map(() => Number.POSITIVE_INFINITY);
    this.#lastUses = ir.variables.map(({ firstPoint, lastPoint }) =>
      lastPoint < firstPoint ? -1 : resumePcs[lastPoint],
    );
    for (let input = 0; input < ir.parameterCount + (ir.isVararg ? 1 : 0); input++) this.#write(input, -1);
    const loopEnds = new Map<number, number>();
    for (const [pc, instruction] of instructions.entries()) {
      this.#visit(instruction, pc);
      if (instruction.op === "jump" && instruction.target.pc <= pc) loopEnds.set(instruction.target.pc, pc);
    }
    // What is live where a loop starts is live all through it.
    for (const [start, end] of [...loopEnds].sort(([first], [second]) => first - second)) {
      for (const variable of this.before(start)) this.#read(variable, end);
    }
  }

  /** In the order of their slots. */
  before(pc: number): number[] {
    return this.#owners.flatMap((owners) => {
      let declared = 0;
      for (let end = owners.length; declared < end; ) {
        const middle = (declared + end) >> 1;
        if (this.#firstWrites[owners[middle]] < pc) declared = middle + 1;
        else end = middle;
      }
      return declared > 0 && this.#lastUses[owners[declared - 1]] >= pc ? [owners[declared - 1]] : [];
    });
  }

  #visit(instruction: Instruction, pc: number): void {
    const evaluate = (...nodes: Expression[]): void => {
      for (const node of nodes) {
        if (node.op === "variable") this.#read(node.index, pc);
        else if (node.op === "element") this.#read(node.list, pc);
        else if (node.op === "table") evaluate(...node.items.map(({ value }) => value));
        else if (node.op === "index") evaluate(node.object, node.key);
        else if ("left" in node) evaluate(node.left, node.right);
        else if ("operand" in node) evaluate(node.operand);
        else if (node.op === "closure") {
          for (const { from, index } of this.#functions[node.function].upvalues)
            if (from === "variable") this.#read(index, pc);
        }
      }
    };
    const evaluateList = ({ values, rest }: ValueList): void => {
      for (const value of values) evaluate(value);
      if (rest !== undefined) this.#read(rest, pc);
    };
    if ("value" in instruction) evaluate(instruction.value);
    if ("list" in instruction) evaluateList(instruction.list);
    switch (instruction.op) {
      case "assign":
        if (this.#ir.variables[instruction.variable].holds === "cell") this.#read(instruction.variable, pc);
        else this.#write(instruction.variable, pc);
        break;
      case "box":
        this.#read(instruction.from, pc);
        this.#write(instruction.variable, pc);
        break;
      case "store":
        evaluate(instruction.object, instruction.key);
        break;
      case "fill":
        this.#read(instruction.table, pc);
        break;
      case "call":
        evaluate(instruction.callee);
        break;
      case "results":
        if (instruction.into !== "return") for (const variable of instruction.into) this.#write(variable, pc);
        break;
      case "openClosable":
      case "close":
        this.#read(instruction.variable, pc);
        break;
      case "test":
        evaluate(instruction.condition);
        break;
      case "forPrepare":
        for (const variable of [instruction.loop.counter, instruction.loop.limit, instruction.loop.step])
          this.#write(variable, pc);
        break;
      case "forNext":
        this.#write(instruction.loop.counter, pc);
        break;
      case "forControl":
        this.#read((instruction.loop.call.into as number[])[0], pc);
        this.#write(instruction.loop.control, pc);
        break;
    }
  }

  #read(variable: number, pc: number): void {
    this.#lastUses[variable] = Math.max(this.#lastUses[variable], pc);
  }

  #write(variable: number, pc: number): void {
    this.lastWrites[variable] = pc;
    // An assignment that is skipped leaves the old value, so that one is still wanted.
    this.#read(variable, pc);
    if (this.#firstWrites[variable] <= pc) return;
    const { slot } = this.#ir.variables[variable];
    this.#firstWrites[variable] = pc;
    this.#owners[slot] ??= [];
    this.#owners[slot].push(variable);
  }
}
