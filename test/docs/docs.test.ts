// Runs the examples of each page, in order, in one folder where the package is installed. After its language,
// a fence may say:
//   title="NAME"  the block is saved as that file
//   fragment      an excerpt: Lua must compile, and nothing is run
//   output        what the block before it prints
// Other `lua`, `js` and `ts` blocks are run and must succeed. A `console` block holds `$ command` lines, each
// followed by what it prints. In expected output, `...` matches anything.

import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { project, start } from "../support/command.ts";
import { ROOT, writeFiles } from "../support/folder.ts";

const PAGES = ["README.md", ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)];
const FENCE = /^```(\w*)(.*)\n([\s\S]*?)^```$/gm;
const readPage = (page) => readFileSync(join(ROOT, page), "utf8");

function expectOutput(actual, expected, label) {
  const squeeze = (text) => text.trim().replace(/[ \t]+/g, " ");
  const parts = squeeze(expected).split("...");
  const pattern = parts.map((part) => part.replace(/[^\w\s]/g, "\\$&")).join("[^]*");
  expect(squeeze(actual), label).toMatch(new RegExp(`^${pattern}$`));
}

async function runPage(page) {
  const { folder } = project({ "package.json": '{ "type": "module" }' });
  cpSync(join(ROOT, "examples"), join(folder, "examples"), { recursive: true });
  const env = { ...process.env, PATH: join(folder, "node_modules/.bin") + delimiter + process.env.PATH };
  const shell = (command) => start("sh", ["-c", `exec 2>&1; ${command}`], { cwd: folder, env }).ended;

  async function succeed(command, file, code) {
    writeFiles(folder, { [file]: code });
    const { status, stdout } = await shell(`${command} ${file}`);
    expect(status, `${code}\n${stdout}`).toBe(0);
    return stdout;
  }

  let printed = "";
  for (const [, language, words, code] of readPage(page).matchAll(FENCE)) {
    const title = words.match(/title="(.+?)"/)?.[1];
    if (title) writeFiles(folder, { [title]: code });
    else if (words.includes("output")) expectOutput(printed, code, page);
    else if (language === "lua") {
      printed = await succeed(`cursors ${words.includes("fragment") ? "check" : "run"}`, "example.lua", code);
    } else if (/^[jt]s$/.test(language) && !words.includes("fragment")) {
      printed = await succeed("node", "example.js", transformSync(code, { loader: "ts" }).code);
    } else if (language === "console") {
      for (const entry of code.split(/^\$ /m).slice(1)) {
        const [command, ...lines] = entry.split("\n");
        expectOutput((await shell(command)).stdout, lines.join("\n"), command);
      }
    }
  }
}

test.each(PAGES)("the examples in %s work", runPage);

test.each(PAGES)("the links in %s lead to files", (page) => {
  const prose = readPage(page).replace(FENCE, "");
  const targets = [...prose.matchAll(/\]\((?!\w+:)([^)#]+)/g)].map(([, target]) => target);
  expect(targets.filter((target) => !existsSync(join(ROOT, dirname(page), target)))).toEqual([]);
});
