import { readFrames } from "../executor/frames.ts";
import { readStateChunks } from "../store/checkpoints.ts";
import type { Driver } from "../store/driver.ts";
import { Programs } from "../store/programs.ts";
import { sql } from "../store/sql.ts";
import { isStorageFault } from "../store/storage-error.ts";
import type { Reader } from "../store/transaction.ts";
import { messageOf } from "../values/errors.ts";
import { printJson } from "../values/json.ts";
import type { Value } from "../values/value.ts";
import type { VirtualTable } from "./query-driver.ts";
import type { Cell } from "./runner.ts";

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

const PROGRAM_OF_EACH = "main.continuations c CROSS JOIN main.programs p ON p.key = c.program";
const HAS_NOT_ENDED = "c.status NOT IN ('done', 'failed', 'cancelled')";
const SELECT_OPEN = `SELECT c.key, c.id, p.name, c.program, c.head FROM ${PROGRAM_OF_EACH} WHERE ${HAS_NOT_ENDED}`;

type Open = { key: number; id: string; name: string; program: number; head: number };

const selectById = sql<[id: string], Open>(`${SELECT_OPEN} AND c.id = ?`);
const selectNext = sql<[after: number, name: string | null], Open>(
  `${SELECT_OPEN} AND c.key > ? AND coalesce(p.name = ?, TRUE) ORDER BY c.key LIMIT 1`,
);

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

/** Decodes only the states of the `id` or the `program` that is asked for. */
export function localsTable(reader: Reader): VirtualTable {
  return {
    columns: ["id", "program", ...COLUMNS],
    parameters: [],
    keys: ["id", "program"],
    *rows({ id, program }) {
      const after = (key: number): Open | undefined =>
        reader.use(selectNext).get(key, typeof program === "string" ? program : null);
      const isOne = typeof id === "string";
      for (let open = isOne ? reader.use(selectById).get(id) : after(0); open; ) {
        for (const row of readLocalRows(reader, open.program, open.head))
          yield [open.id, open.name, ...row.map(toCell)];
        open = isOne ? undefined : after(open.key);
      }
    },
  };
}

/** As SQLite's `->>` would read the value from its JSON. */
function toCell(value: Value): Cell {
  if (typeof value === "boolean" || Number.isSafeInteger(value)) return BigInt(value as boolean | number);
  const isPlain = value === null || typeof value === "string" || typeof value === "bigint" || Number.isFinite(value);
  return isPlain ? (value as Cell) : printJson(value);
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
    FROM ${PROGRAM_OF_EACH} CROSS JOIN json_each(cursor_locals(c.program, c.head)) l
    WHERE ${HAS_NOT_ENDED}`);
}
