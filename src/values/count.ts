import { CursorsError } from "./errors.ts";

export function readCount(input: unknown, what: string, least: number): number {
  if (Number.isSafeInteger(input) && (input as number) >= least) return input as number;
  throw new CursorsError("INVALID_ARGUMENT", `${what} must be a whole number, ${least} or more`);
}
