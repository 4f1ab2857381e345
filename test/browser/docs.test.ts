import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/folder.ts";
import { openBrowser } from "./harness.ts";

test("each script in docs/browser.md, on its page, prints what follows it", async () => {
  const text = readFileSync(join(ROOT, "docs/browser.md"), "utf8");
  const blocksOf = (language) =>
    [...text.matchAll(new RegExp(`^\`\`\`${language} .*\n([^]*?)^\`\`\`$`, "gm"))].map(([, code]) => code);
  const [[page], scripts, outputs] = ["html", "js", "text"].map(blocksOf);
  const files = {
    "/index.html": page,
    "/favicon.ico": "",
    "/app.js": (_, response) =>
      response.writeHead(200, { "Content-Type": "text/javascript" }).end(scripts[printed.length]),
  };
  const printed = [];
  const { context, openTab } = await openBrowser({ files, headers: undefined });
  while (printed.length < scripts.length) {
    const [message] = await Promise.all([context.waitForEvent("console"), openTab("/")]);
    printed.push(`${message.text()}\n`);
  }
  expect(printed).toEqual(outputs);
  expect(printed).not.toEqual([]);
});
