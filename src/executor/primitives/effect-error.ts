import {
  type LibraryModule,
  LuaError,
  LuaTable,
  type LuaValue,
  libraryTable,
  natives,
  toLua,
} from "../../lua/index.ts";
import { checkTable } from "../../lua/library/arguments.ts";
import { concat } from "../../lua/runtime/to-text.ts";
import type { Value } from "../../values/value.ts";

export const METATABLE = "cursors.error";

function describe(error: LuaValue): string {
  const table = checkTable(error, 1);
  const [effect, message, attempts] = ["effect", "message", "attempts"].map((key) => table.get(key));
  if (effect === undefined) return textOf(message);
  const after = typeof attempts === "number" && attempts > 1 ? ` after ${attempts} attempts` : "";
  const doubt = table.get("outcome") === "unknown" ? " (it may have happened)" : "";
  return `effect ${textOf(effect)} failed${after}: ${textOf(message)}${doubt}`;
}

/** A program may have put anything in the table's fields. */
function textOf(field: LuaValue): string {
  return typeof field === "string" ? field : "?";
}

function asOperand(value: LuaValue): LuaValue {
  return value instanceof LuaTable && value.metatable === libraryTable(METATABLE) ? describe(value) : value;
}

/** Lets the error of an effect or a child be printed and joined to text, as a message could be. */
export const effectErrorMetatable: LibraryModule = {
  name: METATABLE,
  isHidden: true,
  fields: natives(METATABLE, {
    __tostring: describe,
    __concat: (left, right) => concat(asOperand(left), asOperand(right)),
  }),
};

export function toRaisedTable(fields: Value): LuaTable {
  const error = toLua(fields) as LuaTable;
  error.setMetatable(libraryTable(METATABLE));
  return error;
}

export function raiseEffectError(fields: Value, results?: LuaValue): never {
  const error = toRaisedTable(fields);
  error.set("results", results);
  throw new LuaError(error, 0);
}
