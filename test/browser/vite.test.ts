import { join } from "node:path";
import { expect, test } from "vitest";
import { ISOLATED } from "../../scripts/static-site.ts";
import { start } from "../support/command.ts";
import { ROOT } from "../support/folder.ts";
import { installPacked, succeed } from "../support/packed.ts";
import { launch, STORAGES, serve } from "./harness.ts";

const APPLICATION = `
import { capture, openMachine, type Storage } from "cursor-machine/browser";

async function main(storage: Storage): Promise<string> {
  const effects = { greet: (name: string) => "hello " + name };
  const machine = await openMachine({ path: "app", storage, effects, grants: ["capnweb"] });
  const steps: number = await machine.batch((calls) => {
    const handle = calls.spawn(calls.install('cursors.out{ cursors.effect("greet", ...) }'), storage);
    // @ts-expect-error If the types were missing, this would pass as any.
    handle.missing;
    return handle.inspect().then(({ cursor }) => cursor);
  });
  const match = await machine.space.take<{ greeting: string }>([capture("greeting")]);
  // The code of this effect is a chunk, and it is that code which asks for the calls.
  const lazy = await machine.spawn(await machine.install('return select(2, pcall(cursors.effect, "capnweb", {})).message'));
  const isLoaded = String(await lazy.result()).includes("must be a list");
  return steps >= 0 && match && isLoaded ? match.captures.greeting : "";
}

main(location.hash.slice(1) as Storage).catch(String).then((text) => {
  document.body.append(Object.assign(document.createElement("output"), { textContent: text }));
});
`;

test("a Vite application that installed the tarball works, built and in development", {
  timeout: 300_000,
}, async () => {
  const folder = await installPacked({
    "index.html": '<body><script type="module" src="/app.ts"></script>',
    "app.ts": APPLICATION,
    "vite.config.js": `export default ${JSON.stringify({ server: { headers: ISOLATED } })};`,
  });
  const tool = (name) => join(ROOT, "node_modules/.bin", name);
  await succeed(folder, tool("tsc"), "--noEmit", "--strict", "--module", "preserve", "app.ts");
  await succeed(folder, tool("vite"), "build");
  const built = await serve({ folders: { "/": join(folder, "dist") } });
  const server = start(tool("vite"), ["--host", "127.0.0.1", "--port", "0"], {
    cwd: folder,
    env: { ...process.env, NO_COLOR: "1" },
  });
  const [developed] = (await server.printed("/\n", "stdout")).match(/http:[^\s]+(?=\/)/);

  const browser = await launch("");
  for (const origin of [built, developed]) {
    for (const storage of STORAGES) {
      const page = await browser.openTab(`${origin}/#${storage}`);
      expect(await page.textContent("output"), origin).toBe(`hello ${storage}`);
    }
  }
});
