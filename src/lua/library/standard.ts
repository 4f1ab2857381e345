import { CLOSING } from "../runtime/closing.ts";
import { settleLayouts } from "../runtime/layouts.ts";
import type { LibraryModule } from "../runtime/native.ts";
import { RESUMING, START } from "../runtime/resume.ts";
import { type Shape, shapeOf } from "../runtime/shape.ts";
import { RETURNING } from "../runtime/support.ts";
import { LuaFunction, LuaUserdata, type LuaValue } from "../runtime/value.ts";
import { baseModule } from "./base.ts";
import { coroutineModule } from "./coroutine.ts";
import { loadedModules } from "./import.ts";
import { jsonModule } from "./json.ts";
import { mathModule } from "./math.ts";
import { stringModule } from "./string.ts";
import { stringMetatable } from "./string-metatable.ts";
import { tableModule } from "./table.ts";
import { utf8Module } from "./utf8.ts";

settleLayouts(START);

/** A module's table as every continuation first has it. */
export interface TableTemplate {
  readonly name: string;
  readonly isPrivate: boolean;
  readonly shape: Shape;
  readonly slots: LuaValue[];
  /** Slots that hold another module's table, with that module's index. */
  readonly links: readonly (readonly [slot: number, module: number])[];
}

export interface Library {
  readonly templates: readonly TableTemplate[];
  readonly indices: ReadonlyMap<string, number>;
  /** Every native and userdata, by the name under which it is saved. */
  readonly constants: ReadonlyMap<string, LuaFunction | LuaUserdata>;
}

/** The standard library, with the embedder's modules. */
export function createLibrary(extra: readonly LibraryModule[] = []): Library {
  const standard = [coroutineModule, stringModule, tableModule, mathModule, utf8Module, jsonModule];
  const modules = [baseModule, stringMetatable, loadedModules, ...standard, ...extra];
  const indices = new Map(modules.map(({ name }, index) => [name, index]));
  const globals = modules.filter(({ isHidden }) => !isHidden).map(({ name }) => [name, name]);

  const templates = modules.map((module): TableTemplate => {
    const links = module === baseModule ? globals : Object.entries(module.links ?? {});
    const keys = Object.keys(module.fields);
    return {
      name: module.name,
      isPrivate: module.isPrivate ?? false,
      shape: shapeOf([...keys, ...links.map(([key]) => key)]),
      slots: [undefined, ...Object.values(module.fields), ...links.map(() => undefined)],
      links: links.map(([, target], position) => [1 + keys.length + position, indices.get(target) as number]),
    };
  });

  const constants = new Map<string, LuaFunction | LuaUserdata>();
  const values = modules.flatMap(({ fields, internals = [] }) => [...Object.values(fields), ...internals]);
  for (const value of [...values, START, RESUMING, CLOSING, RETURNING]) {
    if (value instanceof LuaFunction) constants.set(value.definition.name, value);
    if (value instanceof LuaUserdata) constants.set(value.name, value);
  }
  return { templates, indices, constants };
}
