// Bodies in processes of their own, each of which reaches its hubs through proxies that the test controls.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, onTestFinished, vi } from "vitest";
import { start } from "../support/command.ts";
import { ROOT } from "../support/folder.ts";
import { tap } from "../sync/tap.ts";
import { TOKEN } from "./hubs.ts";

export const eventually = (check) => vi.waitFor(check, { timeout: 40_000, interval: 25 });

/** Every attempt at an effect by the bodies of a folder, those of killed processes too. */
export function attemptsIn(folder) {
  const path = join(folder, "attempts.jsonl");
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n") : [""];
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}

/** `hubs` has the hub of each scope that the body joins. */
export async function launchBody(folder, name, hubs, { programs = {}, skewMs = 0, offer } = {}) {
  const lines = {};
  for (const [scope, { url }] of Object.entries(hubs)) lines[scope] = await tap(url);
  const connections = Object.entries(lines).map(([scope, { url }]) => ({ url, scope, token: TOKEN, offer }));
  const args = [join(ROOT, "test/hubs/body.js"), JSON.stringify({ name, skewMs, programs, connections })];
  const answers = new Map();
  let running = null;
  let calls = 0;

  const body = {
    name,
    lines,
    async start() {
      running = start(process.execPath, args, { cwd: folder, stdio: ["ignore", "pipe", "pipe", "ipc"] });
      running.child.on("message", (answer) => answers.get(answer.number)(answer));
      await running.printed("ready", "stdout");
    },
    async kill() {
      running.child.kill("SIGKILL");
      expect(await running.ended).toMatchObject({ status: "SIGKILL", stderr: "" });
    },
    async call(call, ...args) {
      const number = ++calls;
      const answered = new Promise((resolve) => answers.set(number, resolve));
      running.child.send({ number, call, args });
      const { value, error, status, stderr } = await Promise.race([answered, running.ended]);
      if (error !== undefined || status !== undefined) throw new Error(`${name}, in ${call}: ${error ?? stderr}`);
      return value;
    },
    rows: (sql, ...parameters) =>
      database
        .prepare(sql)
        .all(...parameters)
        .map((row) => ({ ...row })),
    count: (from) => body.rows(`SELECT count(*) AS count FROM ${from}`)[0].count,
    /** What one continuation has printed. */
    log: (id) =>
      body
        .rows(
          `SELECT message FROM logs WHERE source = 'print'
            AND continuation = (SELECT key FROM continuations WHERE id = ?) ORDER BY key`,
          id,
        )
        .map(({ message }) => message),
    /** What it holds of one kind in a scope, without asking the hub. */
    view: (kind, scope) =>
      body
        .rows("SELECT tuple FROM cursor_tuples WHERE status = 'live' AND kind = ? AND scope = ?", kind, scope)
        .map(({ tuple }) => JSON.parse(tuple).slice(1).join(" "))
        .sort(),
  };
  await body.start();
  const database = new DatabaseSync(join(folder, `${name}.db`), { timeout: 10_000 });
  onTestFinished(() => database.close());
  return body;
}
