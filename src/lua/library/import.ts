import { call } from "../runtime/calls.ts";
import { type LuaError, libraryError } from "../runtime/errors.ts";
import type { Frame } from "../runtime/frame.ts";
import { type LibraryModule, native } from "../runtime/native.ts";
import { raise, saveFrame, UNWIND } from "../runtime/unwind.ts";
import { firstOf, type LuaFunction, type LuaValue, type Results } from "../runtime/value.ts";
import { libraryTable, moduleFunction } from "../runtime/vm.ts";
import { checkString } from "./arguments.ts";

/** What each module returned, by name. One that is still running is marked by `importModule` itself. */
export const loadedModules: LibraryModule = { name: "loaded modules", fields: {}, isHidden: true };

/** Runs a module once for each continuation, and gives what it returned. */
export const importModule: LuaFunction = native(
  "cursors.import",
  function (given) {
    const name = checkString(given, 1);
    const loaded = libraryTable(loadedModules.name).get(name);
    if (loaded === this) throw libraryError(`module '${name}' imports itself, directly or through another`);
    if (loaded !== undefined) return loaded;
    const chunk = moduleFunction(name);
    if (chunk === undefined) {
      throw libraryError(
        `module '${name}' is not part of this program: import it by a literal name, to be found at install`,
      );
    }
    record(name, this);
    const results = call(chunk, [name]);
    return results === UNWIND ? saveFrame(this, 0, [name]) : record(name, firstOf(results) ?? true);
  },
  {
    resume: ({ slots }: Frame, input: Results): Results => record(slots[0] as string, firstOf(input) ?? true),
    recover({ slots }: Frame, error: LuaError): Results {
      record(slots[0] as string, undefined);
      return raise(error);
    },
  },
);

function record(name: string, value: LuaValue): LuaValue {
  libraryTable(loadedModules.name).set(name, value);
  return value;
}
