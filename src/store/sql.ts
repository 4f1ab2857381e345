import type { SqlValue } from "./driver.ts";

/**
 * The text of a statement with the types of its parameters and rows. Each store prepares it once, on first use.
 * Write a limit as `LIMIT ? + 0`: SQLite compiles a statement again each time that a bare `LIMIT ?` is bound.
 */
export interface Sql<Parameters extends SqlValue[], Row = never> {
  readonly text: string;
  /** Carries the types only. */
  readonly signature?: (...parameters: Parameters) => Row;
}

export function sql<Parameters extends SqlValue[] = [], Row = never>(text: string): Sql<Parameters, Row> {
  return { text };
}
