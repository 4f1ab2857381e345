/** Values on their way between Lua and the host. */
import { setField, type Value, type ValueMap } from "../../values/value.ts";
import { meter } from "../runtime/meter.ts";
import { integer } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import type { LuaValue } from "../runtime/value.ts";
import { byteStringToBytes, byteStringToTextStrict, bytesToByteString, textToByteString } from "../syntax/byte-text.ts";
import { Exporter, importField, importList, importNumber } from "./value-rules.ts";

/** Never fails: what it allocates is counted, and is weighed at the next census. */
export function toLua(value: Value): LuaValue {
  if (typeof value === "number") return importNumber(value);
  if (typeof value === "string") return counted(textToByteString(value));
  if (typeof value === "bigint") return integer(value);
  if (value === null || typeof value === "boolean") return value ?? undefined;
  if (value instanceof Uint8Array) return counted(bytesToByteString(value));
  if (Array.isArray(value)) {
    const array: LuaValue[] = [undefined];
    for (const item of value) array.push(toLua(item));
    return importList(array);
  }
  const map = new LuaTable();
  for (const key of Object.keys(value)) importField(map, counted(textToByteString(key)), toLua(value[key]));
  return map;
}

/** Raises a Lua error, with a path that starts at `what`, if the value is not data. */
export function fromLua(value: LuaValue, what: string): Value {
  return new ValueExporter(what).export(value);
}

function counted(bytes: string): string {
  meter.allocatedBytes += bytes.length;
  return bytes;
}

export class ValueExporter extends Exporter<Value> {
  protected scalar(value: Value): Value {
    return value;
  }

  protected string(bytes: string): Value {
    return byteStringToTextStrict(bytes) ?? byteStringToBytes(bytes);
  }

  protected list(items: Value[]): Value {
    return items;
  }

  protected map(keys: string[], fields: Value[]): Value {
    const map: ValueMap = {};
    for (let index = 0; index < keys.length; index++) setField(map, this.keyToText(keys[index]), fields[index]);
    return map;
  }
}
