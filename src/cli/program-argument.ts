import { check, type Machine, type Program } from "../index.ts";
import { readProgram } from "./files.ts";

/** Takes a Lua file, which is checked now and installed later, or else the name of a program that is installed. */
export function readProgramArgument(given: string): (machine: Machine) => Promise<Program | string> {
  if (!/\.lua$/i.test(given)) return async () => given;
  const { source, options } = readProgram(given);
  check(source, options);
  return (machine) => machine.install(source, options);
}
