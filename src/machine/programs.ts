import { isEffectName, parseCapability, requireNoNearMiss } from "../executor/capabilities.ts";
import { BUILT_IN_MODULES } from "../executor/primitives/during.ts";
import { COMPILER_VERSION, compile, type ModuleSource, PROFILE, type ProgramIr } from "../lua/index.ts";
import { type NewProgram, needsWithin } from "../store/programs.ts";
import { hashValue, stableId } from "../values/stable-id.ts";
import { getField } from "../values/value.ts";
import type { CheckedProgram, CompileOptions, InstallOptions } from "./types.ts";
import { invalid, readCapabilities, readName, requireKnown, requireObject } from "./validate.ts";

const DEFAULT_NAME = "main";

/** Compiles without a database. Throws a `CompileError` if the source is at fault. */
export function check(source: string | Uint8Array, options: CompileOptions = {}): CheckedProgram {
  requireKnown(options, ["name", "chunkName", "modules"], "check");
  const { name, hash, needs } = prepareProgram(source, options);
  return { name, hash, needs };
}

export function prepareProgram(given: string | Uint8Array, options: InstallOptions): NewProgram {
  requireKnown(options, ["name", "chunkName", "modules", "allow"], "install");
  const name = readName(options.name ?? DEFAULT_NAME, "name");
  const chunkName = readName(options.chunkName ?? name, "chunkName");
  const allow = options.allow === undefined ? undefined : readCapabilities(options.allow, "allow");
  requireNoNearMiss(allow ?? []);
  const source = bytesOf(given, "the source");
  const ir = compile(source, { chunkName, builtIn: BUILT_IN_MODULES, modules: moduleFinder(options.modules ?? {}) });
  const hash = hashValue([
    PROFILE,
    COMPILER_VERSION,
    ...ir.chunks.map((chunk) => [chunk.module ?? null, chunk.source]),
  ]);
  return {
    id: stableId(hash, name, chunkName, allow ?? null),
    name,
    hash,
    profile: PROFILE,
    compilerVersion: COMPILER_VERSION,
    needs: needsWithin(needsOf(ir), allow),
    allow,
    source,
    ir: JSON.stringify(ir),
  };
}

/** A name that no effect can have could never be granted. It is left to be refused at its call. */
function needsOf(ir: ProgramIr): string[] {
  return ir.declaredNeeds?.map(parseCapability) ?? ir.effectNames.filter(isEffectName);
}

function moduleFinder(modules: NonNullable<CompileOptions["modules"]>): (name: string) => ModuleSource | undefined {
  if (typeof modules !== "function") requireObject(modules, "modules");
  return (name) => {
    const source = typeof modules === "function" ? modules(name) : getField(modules, name);
    return source === undefined ? undefined : { source: bytesOf(source, `the module ${JSON.stringify(name)}`) };
  };
}

function bytesOf(source: unknown, what: string): Uint8Array {
  if (typeof source === "string") return new TextEncoder().encode(source);
  if (source instanceof Uint8Array) return new Uint8Array(source);
  throw invalid(`${what} must be a string or a Uint8Array`);
}
