import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { folderWith, ROOT } from "../support/folder.ts";

function check(files) {
  const args = ["--import", "tsx", "scripts/check-imports.ts", folderWith(files)];
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: ROOT, encoding: "utf8" });
  return { status, problems: stderr.split("\n").filter(Boolean) };
}

test("earlier layers, types that refer to each other, and Node in a host all pass", () => {
  const files = {
    "values/value.ts": 'import type { Table } from "./table.ts"; // import "node:fs";',
    "values/table.ts": 'import "./value.ts";',
    "hosts/node/files.ts": 'import "node:fs"; import "../../values/value.ts";',
  };
  expect(check(files)).toEqual({ status: 0, problems: [] });
});

test("every kind of wrong import fails the check", () => {
  const files = {
    "lua/a.ts": 'export * from "./b.ts";',
    "lua/b.ts": 'import { a } from "./a.ts";',
    "misc/stray.ts": "",
    "store/open.ts": 'await import("node:fs"); import "path";',
    "values/value.ts": 'import type { Store } from "../store/open.ts";',
  };
  expect(check(files)).toEqual({
    status: 1,
    problems: [
      "misc/stray.ts is in no layer",
      "store/open.ts imports node:fs, but only hosts and the command may use Node",
      "store/open.ts imports path, but only hosts and the command may use Node",
      "values/value.ts imports store/open.ts, which is in a later layer",
      "cycle: lua/a.ts -> lua/b.ts -> lua/a.ts",
    ],
  });
});
