// What SQLite's authorizer is not told of, and only a statement's text shows.

import { foldCase } from "../query/sql-text.ts";

const QUOTED_OR_COMMENT = /(['"`]).*?\1|\[[^\]]*\]|--[^\n]*|\/\*.*?\*\//gs;

/**
 * The authorizer hears neither of a table that `INSERT ... SELECT *` copies whole nor of columns that USING compares,
 * and cannot tell a write to SQLite's own tables from the one that DROP TABLE makes. No quoting can disguise these names.
 */
export const HIDDEN_TABLE = /body_secrets|sqlite_(?:dbpage|sequence|stat\d)/i;

/** The text in lower case, without its strings, quoted names and comments. */
export function keywordsOf(sql: string): string {
  return foldCase(sql.replace(QUOTED_OR_COMMENT, " "));
}

/** Each of these would end the whole transaction, which other callers share. */
export function asksForRollback(keywords: string): boolean {
  return /\b(?:or|conflict|raise\s*\()\s*rollback\b/.test(keywords);
}
