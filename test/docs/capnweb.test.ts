import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, start } from "../support/command.ts";
import { ROOT } from "../support/folder.ts";

test("the example in docs/capnweb.md, with the server's package installed, prints what follows it", async () => {
  const blocks = readFileSync(join(ROOT, "docs/capnweb.md"), "utf8").matchAll(/title="(.+)"\n([^`]*(?:`[^`]+)*)```/g);
  const files = Object.fromEntries([...blocks].map(([, title, code]) => [title, code]));
  const { folder } = project({ ...files, "package.json": '{ "type": "module" }' });
  symlinkSync(join(ROOT, "node_modules/capnweb"), join(folder, "node_modules/capnweb"));
  const ended = await start(process.execPath, ["shop.js"], { cwd: folder }).ended;
  expect(ended).toMatchObject({ status: 0, stdout: files.printed });
});
