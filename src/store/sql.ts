import type { SqlValue } from "./driver.ts";

/** The text of a statement with the types of its parameters and rows. Each store prepares it once, on first use. */
export interface Sql<Parameters extends SqlValue[], Row = never> {
  readonly text: string;
  /** Carries the types only. */
  readonly signature?: (...parameters: Parameters) => Row;
}

/**
 * SQLite's planner may look at the value of a bare parameter, and then compiles the statement again each time that it
 * is bound, which costs ten times what running it does. A unary plus changes no value and hides it from the planner.
 */
export function sql<Parameters extends SqlValue[] = [], Row = never>(text: string): Sql<Parameters, Row> {
  return { text: text.replaceAll("?", "+?") };
}
