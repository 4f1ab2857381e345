import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { CursorsError, messageOf } from "../../values/errors.ts";
import { readServerToken } from "./options.ts";

const TOKEN_BYTES = 24;

/** The token is not in the database, which backups copy and a program may be granted to read. */
export function keepToken(file: string): string {
  let kept: string;
  try {
    makeIfMissing(file);
    kept = readFileSync(file, "utf8").trim();
  } catch (cause) {
    throw new CursorsError("STORAGE_FAILED", `cannot keep a token in ${file}: ${messageOf(cause)}`, { cause });
  }
  return readServerToken(kept, `the token in ${file}`);
}

function makeIfMissing(file: string): void {
  try {
    writeFileSync(file, `${randomBytes(TOKEN_BYTES).toString("hex")}\n`, { flag: "wx", mode: 0o600, flush: true });
  } catch (thrown) {
    if ((thrown as NodeJS.ErrnoException).code !== "EEXIST") throw thrown;
  }
}
