import type * as ast from "../syntax/ast.ts";
import { byteStringToText, bytesToByteString, textToByteString } from "../syntax/byte-text.ts";
import { CompileError, type Diagnostic, makeDiagnostic } from "../syntax/diagnostic.ts";
import { parse } from "../syntax/parser.ts";
import { checkChildFunctions, findTopLevelGlobals, mayJoin } from "./child-functions.ts";
import { COMPILER_VERSION, type ProgramIr } from "./ir.ts";
import { lowerChunk } from "./lower.ts";
import { declaredNeeds, findNeeds } from "./needs.ts";
import { type Report, type Resolution, resolve } from "./resolve.ts";

const MAX_DIAGNOSTICS = 10;
const DEFAULT_MAX_SOURCE_BYTES = 8 * 2 ** 20;

export interface ModuleSource {
  readonly source: Uint8Array;
  /** What messages call it. The default for `a.b` is `a/b.lua`. */
  readonly chunkName?: string;
}

export interface CompileOptions {
  readonly chunkName: string;
  /** Finds a module that the source imports by a literal name. */
  readonly modules?: (name: string) => ModuleSource | undefined;
  /** Modules that the embedder's natives run, by name. They become part of the program, as any module does. */
  readonly builtIn?: Readonly<Record<string, Uint8Array>>;
  /** For the program and its modules together. */
  readonly maxSourceBytes?: number;
}

/** Throws a `CompileError` if the source, or a module that it imports, is at fault. */
export function compile(source: Uint8Array, options: CompileOptions): ProgramIr {
  const { maxSourceBytes = DEFAULT_MAX_SOURCE_BYTES } = options;
  const program: ProgramIr = {
    compilerVersion: COMPILER_VERSION,
    chunks: [],
    functions: [],
    effectNames: [],
    topLevelGlobals: [],
    mayJoin: false,
  };
  const resolutions: Resolution[] = [];
  const queue: { module?: string; chunkName: string; source: Uint8Array }[] = [
    { chunkName: options.chunkName, source },
    ...Object.entries(options.builtIn ?? {}).map(([name, bytes]) => ({ module: name, chunkName: name, source: bytes })),
  ];
  const imported = new Set<string>();
  const effectNames = new Set<string>();
  let sourceBytes = 0;

  for (const { module, chunkName, source: bytes } of queue) {
    sourceBytes += bytes.length;
    if (sourceBytes > maxSourceBytes) {
      const message = `the source is larger than the limit of ${maxSourceBytes} bytes`;
      throw new CompileError([makeDiagnostic("", chunkName, 0, 0, message, "pass large data as an argument")]);
    }
    const text = bytesToByteString(bytes);
    const diagnostics: Diagnostic[] = [];
    const report: Report = ({ start, end }: ast.Span, message, hint) => {
      if (diagnostics.length === MAX_DIAGNOSTICS) return;
      diagnostics.push(makeDiagnostic(text, chunkName, start, end, message, hint));
    };
    const body = parse(text, chunkName);
    const resolution = resolve(body, report);
    resolutions.push(resolution);
    checkChildFunctions(resolution, report);
    const needs = findNeeds(resolution);
    for (const name of needs.effectNames) effectNames.add(name);
    for (const literal of needs.imports) {
      if (imported.has(literal.value)) continue;
      imported.add(literal.value);
      const name = byteStringToText(literal.value);
      const found = options.modules?.(name);
      const file = `${name.replaceAll(".", "/")}.lua`;
      if (found !== undefined)
        queue.push({ module: literal.value, chunkName: found.chunkName ?? file, source: found.source });
      else report(literal, `module '${name}' not found`, `put ${file} beside the program, or pass it in \`modules\``);
    }
    if (diagnostics.length > 0) throw new CompileError(diagnostics);

    const name = textToByteString(chunkName);
    const unit = { chunk: program.chunks.length, chunkName: name, resolution, functions: program.functions };
    const entry = lowerChunk(body, module === undefined ? "main" : `module ${module}`, unit);
    program.chunks.push({ name, ...(module === undefined ? {} : { module }), source: text, function: entry });
  }

  program.effectNames = [...effectNames].sort();
  program.topLevelGlobals = findTopLevelGlobals(resolutions);
  program.mayJoin = resolutions.some(mayJoin);
  const declared = declaredNeeds(program.chunks[0].source);
  return declared === undefined ? program : { ...program, declaredNeeds: declared };
}
