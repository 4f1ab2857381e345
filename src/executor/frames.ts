import { DEFAULT_MEMORY_BYTES, LimitError, LuaError, LuaState, LuaTable, type LuaValue } from "../lua/index.ts";
import { typeName } from "../lua/runtime/value.ts";
import { byteStringToText } from "../lua/syntax/byte-text.ts";
import { sourceLineAt } from "../lua/syntax/diagnostic.ts";
import { setField, type Value, type ValueMap } from "../values/value.ts";
import { loadProgram } from "./library.ts";
import { showData } from "./primitives/patterns.ts";

export interface Frame {
  name: string;
  chunk: string;
  line: number;
  sourceLine: string;
  /** With the upvalues that it uses. What is not plain data, such as a function or a cycle, is shown as text. */
  locals: Record<string, Value>;
  /** Each one's type, as Lua's `type` gives it. */
  types: Record<string, string>;
}

const SHOWN_FRAMES = 200;
/** These bound what is shown of tables that are not plain data. */
const SHOWN_DEPTH = 4;
const SHOWN_FIELDS = 200;
/** When this is spent, the remaining tables are shown by their type alone. */
const INSPECTION_FUEL = 500_000_000;

/** The call stack of a stored state, innermost first. No Lua code runs. */
export function readFrames(ir: string, chunks: readonly Uint8Array[]): Frame[] {
  const program = loadProgram(ir);
  const state = LuaState.restore(program, chunks);
  const shown = new Map<LuaValue, Value>();
  return state.within({ fuel: INSPECTION_FUEL, memoryBytes: DEFAULT_MEMORY_BYTES, host: { log(): void {} } }, () =>
    state.stack(SHOWN_FRAMES).map(({ name, chunk, line, locals, upvalues }) => {
      const source = program.ir.chunks.find((each) => byteStringToText(each.name) === chunk)?.source ?? "";
      const frame: Frame = { name, chunk, line, sourceLine: sourceLineAt(source, line), locals: {}, types: {} };
      for (const variable of [...upvalues, ...locals]) {
        setField(frame.locals, variable.name, show(variable.value, [], shown));
        setField(frame.types, variable.name, typeName(variable.value));
      }
      return frame;
    }),
  );
}

function show(value: LuaValue, ancestors: LuaTable[], shown: Map<LuaValue, Value>): Value {
  if (ancestors.includes(value as LuaTable)) return "<cycle>";
  let display = shown.get(value);
  if (display !== undefined) return display;
  try {
    display = showData(value);
  } catch (thrown) {
    if (!(thrown instanceof LuaError)) throw thrown;
    const isOpened = value instanceof LuaTable && ancestors.length < SHOWN_DEPTH && !(thrown instanceof LimitError);
    if (!isOpened) return `<${typeName(value)}>`;
    display = showFields(value, [...ancestors, value], shown);
  }
  shown.set(value, display);
  return display;
}

function showFields(table: LuaTable, ancestors: LuaTable[], shown: Map<LuaValue, Value>): ValueMap {
  const fields: ValueMap = {};
  let count = 0;
  for (let position = table.advance(0); position !== 0; position = table.advance(position)) {
    if (++count > SHOWN_FIELDS) return { ...fields, "...": "<more>" };
    setField(fields, labelOf(table.keyAt(position), count), show(table.valueAt(position), ancestors, shown));
  }
  return fields;
}

function labelOf(key: LuaValue, ordinal: number): string {
  if (typeof key === "string") return byteStringToText(key);
  return typeof key === "object" ? `[${typeName(key)} ${ordinal}]` : `[${key}]`;
}
