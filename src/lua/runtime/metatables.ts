import { LuaTable } from "./table.ts";
import { type LuaValue, typeName } from "./value.ts";
import { vm } from "./vm.ts";

export function metatableOf(value: LuaValue): LuaTable | undefined {
  if (value instanceof LuaTable) return value.metatable;
  return typeof value === "string" ? vm.world.stringMetatable : undefined;
}

export function metamethod(value: LuaValue, event: string): LuaValue {
  return metatableOf(value)?.getString(event);
}

/** The type as error messages give it, which `__name` overrides. */
export function describeType(value: LuaValue): string {
  const name = value instanceof LuaTable ? value.metatable?.get("__name") : undefined;
  return typeof name === "string" ? name : typeName(value);
}
