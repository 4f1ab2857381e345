// Compiles a target of asconfig.json in memory, for the tests and the benchmark.

import { fileURLToPath } from "node:url";
import asc from "assemblyscript/asc";

export const TARGETS = ["scalar", "simd"] as const;
export type Target = (typeof TARGETS)[number];

/** The functions of cursor_machine.h, as JavaScript sees them. */
export interface Core {
  readonly memory: { readonly buffer: ArrayBuffer };
  cm_write_header(
    header: number,
    type: number,
    flags: number,
    key: bigint,
    cursor: bigint,
    epoch: number,
    bodyLength: number,
  ): void;
  cm_check_header(packet: number, length: number, type: number): number;
  cm_execute_header(task: number, taskLength: number, result: number, resultBodyLength: number): number;
  cm_execute_headers(
    tasks: number,
    taskLengths: number,
    results: number,
    resultBodyLengths: number,
    count: number,
  ): number;
}

export interface Build {
  readonly core: Core;
  readonly binary: Uint8Array;
  /** The module in WebAssembly's text format. */
  readonly text: string;
}

// TypeScript declares this only with the DOM's types.
declare const WebAssembly: { instantiate(binary: Uint8Array): Promise<{ instance: { exports: Core } }> };

export async function buildCore(target: Target): Promise<Build> {
  const baseDir = fileURLToPath(new URL(".", import.meta.url));
  let binary: Uint8Array = new Uint8Array();
  let text = "";
  const { error, stderr } = await asc.main(["--baseDir", baseDir, "--target", target], {
    writeFile(_name, contents) {
      if (typeof contents === "string") text = contents;
      else binary = contents;
    },
  });
  if (error) throw new Error(`the ${target} core does not compile:\n${stderr}`, { cause: error });
  const { instance } = await WebAssembly.instantiate(binary);
  return { core: instance.exports, binary, text };
}
