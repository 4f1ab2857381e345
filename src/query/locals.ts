import { readFrames } from "../executor/frames.ts";
import { readStateChunks } from "../store/checkpoints.ts";
import type { Driver } from "../store/driver.ts";
import { Programs } from "../store/programs.ts";
import { isStorageFault } from "../store/storage-error.ts";
import type { Reader } from "../store/transaction.ts";
import { messageOf } from "../values/errors.ts";
import { printJson } from "../values/json.ts";
import type { Value } from "../values/value.ts";

export const LOCALS_VIEW = "continuation_locals";

/** One variable of one frame. Frames count from 0, the innermost. */
export type LocalRow = [
  frame: number | null,
  function: string | null,
  chunk: string | null,
  line: number | null,
  name: string | null,
  type: string,
  value: Value,
];

const COLUMNS = ["frame", "function", "chunk", "line", "name", "type", "value"];

/** The rows of one continuation. A state that cannot be read is one row that says so, and spoils no other's. */
export function readLocalRows(reader: Reader, program: number, head: number): LocalRow[] {
  try {
    const chunks = readStateChunks(reader, head);
    const frames = chunks.length === 0 ? [] : readFrames(new Programs(reader).readIr(program), chunks);
    return frames.flatMap(({ name, chunk, line, locals, types }, frame) =>
      Object.entries(locals).map(([local, value]): LocalRow => [frame, name, chunk, line, local, types[local], value]),
    );
  } catch (thrown) {
    if (isStorageFault(thrown)) throw thrown;
    return [[null, null, null, null, null, "unreadable", messageOf(thrown)]];
  }
}

/**
 * For a driver with no virtual tables. SQLite tests a query's conditions on the continuation before it calls the
 * function, so only the states that are asked for are decoded.
 */
export function defineLocalsView(driver: Driver, reader: Reader): void {
  driver.defineFunction("cursor_locals", (program, head) =>
    printJson(readLocalRows(reader, Number(program), Number(head)) as Value),
  );
  driver.exec(`
    CREATE TEMP VIEW ${LOCALS_VIEW} AS
    SELECT c.id, p.name AS program, ${COLUMNS.map((name, index) => `l.value ->> ${index} AS "${name}"`).join(", ")}
    FROM main.continuations c CROSS JOIN main.programs p ON p.key = c.program
    CROSS JOIN json_each(cursor_locals(c.program, c.head)) l
    WHERE c.status NOT IN ('done', 'failed', 'cancelled')`);
}
