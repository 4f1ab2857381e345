import { join } from "node:path";
import { start } from "./command.ts";
import { folderWith, ROOT } from "./folder.ts";

/** Starts the server of an example, and waits for it to print its address. */
export async function startExample(name, { port = "0", cwd = folderWith(), env, root = ROOT } = {}) {
  const server = start(process.execPath, [join(root, "examples", name, "server.js"), port], {
    cwd,
    env: { ...process.env, CURSORS_HUB: "", ...env },
  });
  return { ...server, cwd, url: new URL(await server.printed("\n", "stdout")) };
}
