import { allocate, spend } from "../runtime/meter.ts";
import { type LibraryModule, natives } from "../runtime/native.ts";
import { doubleToInteger } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import type { LuaValue } from "../runtime/value.ts";
import { byteStringToTextStrict } from "../syntax/byte-text.ts";
import { checkAny, checkString, optionalTable } from "./arguments.ts";
import { decodeJson } from "./json-decoder.ts";
import { flatCopy } from "./substring.ts";
import { Exporter, JSON_NULL } from "./value-rules.ts";

const NEEDS_CARE = /[^ !#-[\]-~]/;

class JsonEncoder extends Exporter<string> {
  protected scalar(value: null | boolean | number | bigint): string {
    if (typeof value !== "number" || Number.isSafeInteger(value)) return `${value}`;
    if (!Number.isFinite(value)) this.refuse(`is ${Number.isNaN(value) ? "NaN" : "infinite"}, which JSON cannot hold`);
    spend(150);
    return `${doubleToInteger(value) ?? value}`;
  }

  protected string(bytes: string): string {
    return quote(bytes) ?? this.refuse("is a string that is not UTF-8, which JSON cannot hold");
  }

  protected list(items: string[]): string {
    let text = "[";
    for (let index = 0; index < items.length; index++) text += index === 0 ? items[index] : `,${items[index]}`;
    return `${text}]`;
  }

  protected map(keys: string[], fields: string[]): string {
    let text = "{";
    for (let index = 0; index < keys.length; index++) {
      text += `${index === 0 ? "" : ","}${quote(keys[index]) ?? this.keyToText(keys[index])}:${fields[index]}`;
    }
    return `${text}}`;
  }
}

/** Gives nothing for bytes that are not UTF-8. */
function quote(bytes: string): string | undefined {
  if (!NEEDS_CARE.test(bytes)) return `"${bytes}"`;
  spend(100 + 8 * bytes.length);
  if (byteStringToTextStrict(bytes) === undefined) return undefined;
  const quoted = JSON.stringify(bytes);
  allocate(quoted.length - bytes.length);
  return quoted;
}

function encode(...args: LuaValue[]): string {
  return flatCopy(new JsonEncoder("json.encode: value").export(checkAny(args, 1)));
}

function decode(text: LuaValue): LuaValue {
  return decodeJson(checkString(text, 1));
}

/** Marks a table as a list, so that it stays one when empty. */
function array(given: LuaValue): LuaTable {
  const table = optionalTable(given, 1) ?? new LuaTable();
  table.willRewrite();
  table.origin = "list";
  return table;
}

export const jsonModule: LibraryModule = {
  name: "json",
  fields: { ...natives("json", { encode, decode, array }), null: JSON_NULL },
};
