import { LuaTable, type LuaValue } from "../../lua/index.ts";
import { byteStringToText } from "../../lua/syntax/byte-text.ts";
import { refuse } from "./primitive.ts";

/** A call's options as Lua values, by name. One that is not `known` is refused. */
export function readLuaOptions<Name extends string>(
  given: LuaValue,
  known: readonly Name[],
  call: string,
): { [Each in Name]?: LuaValue } {
  if (given === undefined) return {};
  if (!(given instanceof LuaTable)) refuse(`the options of ${call} must be a table`);
  const options: { [Each in Name]?: LuaValue } = {};
  for (let position = given.advance(0); position !== 0; position = given.advance(position)) {
    const key = given.keyAt(position);
    const name = known.find((each) => each === key);
    const shown = typeof key === "string" ? `'${byteStringToText(key)}'` : "without a name";
    if (name === undefined) refuse(`${call} has no option ${shown}; it takes ${known.join(", ")}`);
    options[name] = given.valueAt(position);
  }
  return options;
}

/** Anything under another key would be ignored, and an entry or an option silently lost. */
export function hasOnlyPositions(table: LuaTable, last: number): boolean {
  for (let position = table.advance(0); position !== 0; position = table.advance(position)) {
    const key = table.keyAt(position);
    if (!Number.isInteger(key) || (key as number) < 1 || (key as number) > last) return false;
  }
  return true;
}
