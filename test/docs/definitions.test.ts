import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/command.ts";
import { ROOT } from "../support/folder.ts";

const LIST_NAMES = `
  local names = {}
  for prefix, library in pairs({ cursors = cursors, json = json }) do
    for name in pairs(library) do names[#names + 1] = prefix .. "." .. name end
  end
  return names`;

test("the definitions and the reference name exactly what `cursors` and `json` hold", async () => {
  const real = new Set(await project({ "names.lua": LIST_NAMES }).json("run", "names.lua"));
  const namesIn = (file, pattern) => new Set(readFileSync(join(ROOT, file), "utf8").match(pattern));
  expect(namesIn("definitions/cursors.lua", /(?<=^(function )?)(cursors|json)\.\w+/gm)).toEqual(real);
  expect(namesIn("docs/lua.md", /(?<=`)(cursors|json)\.\w+/g)).toEqual(real);
});
