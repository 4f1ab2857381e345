/** Turns expressions into JS closures that evaluate them, and note what they see in the profile. */
import type { Expression, IndexExpression, TableExpression, ValueList } from "../compiler/ir.ts";
import { index } from "../runtime/access.ts";
import { joinValues } from "../runtime/calls.ts";
import { BINARY_OPERATORS, UNARY_OPERATORS } from "../runtime/operators.ts";
import type { Prototype } from "../runtime/prototype.ts";
import { siteOf } from "../runtime/site.ts";
import { LuaTable, trimmed, VACANT } from "../runtime/table.ts";
import { type Cell, isTruthy, type LuaValue, NO_VALUES, type Results, resultsOf } from "../runtime/value.ts";
import type { Activation } from "./activation.ts";
import { isLiteral, type Literal, literalValue, shapeOfItems } from "./literals.ts";
import { kindOf, type Profile } from "./profile.ts";

export type Evaluator<Value = LuaValue> = (activation: Activation) => Value;

export class Evaluators {
  readonly #prototype: Prototype;
  readonly #profile: Profile;

  constructor(prototype: Prototype, profile: Profile) {
    this.#prototype = prototype;
    this.#profile = profile;
  }

  of(node: Expression): Evaluator {
    if (isLiteral(node)) {
      const value = literalValue(node);
      return () => value;
    }
    const evaluate = this.#unobserved(node);
    const observation = this.#profile.of(node);
    return (activation) => {
      const value = evaluate(activation);
      observation.kinds |= kindOf(value);
      return value;
    };
  }

  /** Gives a new array. */
  ofAll(nodes: readonly Expression[]): Evaluator<LuaValue[]> {
    const evaluators = nodes.map((node) => this.of(node));
    return (activation) => {
      const values: LuaValue[] = [];
      for (let position = 0; position < evaluators.length; position++) values.push(evaluators[position](activation));
      return values;
    };
  }

  ofList({ values, rest }: ValueList): Evaluator<Results> {
    const singles = this.ofAll(values);
    if (rest === undefined)
      return values.length === 0 ? () => NO_VALUES : (activation) => resultsOf(singles(activation));
    const { slot } = this.#prototype.ir.variables[rest];
    if (values.length === 0) return ({ slots }) => slots[slot] as Results;
    return (activation) => joinValues(singles(activation), activation.slots[slot] as Results);
  }

  #unobserved(node: Exclude<Expression, Literal>): Evaluator {
    const { ir } = this.#prototype;
    switch (node.op) {
      case "variable": {
        const { slot, holds } = ir.variables[node.index];
        return holds === "cell" ? ({ slots }) => (slots[slot] as Cell).value : ({ slots }) => slots[slot] as LuaValue;
      }
      case "upvalue":
        return ir.upvalues[node.index].isCell
          ? ({ closure }) => (closure.upvalues[node.index] as Cell).value
          : ({ closure }) => closure.upvalues[node.index] as LuaValue;
      case "element": {
        const { slot } = ir.variables[node.list];
        return ({ slots }) => (slots[slot] as LuaValue[])[node.index];
      }
      case "closure": {
        const child = this.#prototype.program.at(node.function);
        return ({ closure, slots }) =>
          child.closure(
            child.ir.upvalues.map(({ from, index: source }) => {
              if (from === "self") return undefined;
              return from === "upvalue" ? closure.upvalues[source] : slots[ir.variables[source].slot];
            }),
          );
      }
      case "table":
        return this.#table(node);
      case "index":
        return this.#index(node);
      case "binary": {
        const left = this.of(node.left);
        const right = this.of(node.right);
        const operate = BINARY_OPERATORS[node.operator];
        const site = siteOf(ir, node);
        return (activation) => {
          const first = left(activation);
          const second = right(activation);
          activation.site = site;
          return operate(first, second);
        };
      }
      case "unary": {
        const operand = this.of(node.operand);
        const operate = UNARY_OPERATORS[node.operator];
        const site = siteOf(ir, node);
        return (activation) => {
          const value = operand(activation);
          activation.site = site;
          return operate(value);
        };
      }
      case "not": {
        const operand = this.of(node.operand);
        return (activation) => !isTruthy(operand(activation));
      }
      default: {
        const left = this.of(node.left);
        const right = this.of(node.right);
        const isOr = node.op === "or";
        return (activation) => {
          const first = left(activation);
          return isTruthy(first) === isOr ? first : right(activation);
        };
      }
    }
  }

  #index(node: IndexExpression): Evaluator {
    const object = this.of(node.object);
    const key = this.of(node.key);
    const isField = node.key.op === "string";
    const access = this.#profile.accessOf(node);
    const site = siteOf(this.#prototype.ir, node);
    return (activation) => {
      const container = object(activation);
      const wanted = key(activation);
      activation.site = site;
      if (isField) {
        access.noteField(container, wanted as string);
        access.noteRoute(container, wanted as string);
      } else {
        access.noteElement(container, wanted);
      }
      return index(container, wanted);
    };
  }

  #table({ items }: TableExpression): Evaluator {
    const evaluators = items.map(({ value }) => this.of(value));
    const shape = shapeOfItems(items);
    const hasFields = shape.keys.length > 1;
    const hasElements = items.some(({ key }) => key === undefined);
    return (activation) => {
      const slots = hasFields ? [undefined as LuaValue] : VACANT;
      const array = hasElements ? [undefined as LuaValue] : VACANT;
      for (let position = 0; position < items.length; position++) {
        (items[position].key === undefined ? array : slots).push(evaluators[position](activation));
      }
      return new LuaTable(shape, slots, trimmed(array));
    };
  }
}
