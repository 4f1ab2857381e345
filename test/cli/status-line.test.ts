import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { COMMAND, project, start } from "../support/command.ts";

const AS_TERMINAL = "data:text/javascript,Object.assign(process.stderr, { isTTY: true, columns: 50 })";

test("a terminal gets a status line that fits it, and is erased at the end", async () => {
  const { folder } = project({ "nap.lua": 'print("tired") cursors.sleep("3d")' });
  const args = ["--import", AS_TERMINAL, COMMAND, "run", "nap.lua", "--id", "nap"];
  const { child, printed, ended } = start(process.execPath, args, { cwd: folder, env: { TERM: "xterm" } });
  await printed("sleeping 3d");
  child.kill("SIGTERM");
  const { status, stderr } = await ended;
  const drawn = stderr.split("\r\x1b[K");
  expect(status).toBe(143);
  expect(drawn.pop()).toMatch(/^interrupted; nap is saved\n/);
  expect(stripVTControlCharacters(drawn.pop())).toMatch(/^(?=.{47}$)nap \| \d+s \| cursor 1 \| sleeping 3d more/);
});
