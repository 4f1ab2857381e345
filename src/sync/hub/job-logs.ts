// A job's log is its start, its steps and any cancel, as their senders signed them. The hub never looks inside.

import { sql } from "../../store/sql.ts";
import type { News, Signed } from "../frames.ts";
import type { Member } from "./member.ts";
import type { Scope } from "./scope.ts";
import { dropSealIfUnused } from "./stored-seals.ts";
import type { Tables } from "./tables.ts";

const selectLength = sql<[job: number], { line: number | null }>(
  "SELECT max(line) AS line FROM hub_job_logs WHERE job = ?",
);
const insert = sql<[job: number, line: number, at: number, seal: number, position: number, record: Uint8Array]>(
  "INSERT INTO hub_job_logs VALUES (?, ?, ?, ?, ?, ?)",
);
const selectLine = sql<[now: number, job: number, line: number], Signed & { ageMs: number }>(
  "SELECT max(0, ? - at) AS ageMs, seal, position, record FROM hub_job_logs WHERE job = ? AND line = ?",
);
const deleteAll = sql<[job: number], { seal: number }>("DELETE FROM hub_job_logs WHERE job = ? RETURNING seal");

interface Named {
  key: number;
  name: string;
}

export function lengthOf(tables: Tables, job: number): number {
  return (tables.use(selectLength).get(job)?.line ?? -1) + 1;
}

/** Gives the new line's index. */
export function appendLine({ tables, now }: Scope, job: number, { seal, position, record }: Signed): number {
  const index = lengthOf(tables, job);
  tables.use(insert).get(job, index, now, seal, position, record);
  return index;
}

export function dropLog(tables: Tables, job: number): void {
  const lines = tables.use(deleteAll).all(job);
  for (const seal of new Set(lines.map((line) => line.seal))) dropSealIfUnused(tables, seal);
}

export function* linesForRunner(
  scope: Scope,
  job: Named,
  [from, before]: [number, number],
  isStillRunner: () => boolean,
): Generator<News, undefined> {
  for (let index = from; index < before && isStillRunner(); index++) {
    const line = scope.tables.use(selectLine).get(scope.now, job.key, index);
    if (line === undefined) return;
    yield { type: "logged", job: job.name, index, isForRunner: true, ...line };
  }
}

/** Sends the origin, if it follows the job, the lines that it lacks. */
export function tellOrigin(scope: Scope, job: Named, origin: Member | undefined): void {
  const following = origin?.following.get(job.key);
  if (origin === undefined || following === undefined || following.isQueued) return;
  following.isQueued = true;
  origin.tell(
    (function* (): Generator<News, undefined> {
      while (origin.following.get(job.key) === following) {
        const line = scope.tables.use(selectLine).get(scope.now, job.key, following.line);
        if (line === undefined) break;
        yield { type: "logged", job: job.name, index: following.line++, isForRunner: false, ...line };
      }
      following.isQueued = false;
    })(),
  );
}
