import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { folderWith, ROOT } from "./folder.ts";

export const COMMAND = join(ROOT, "dist/cursors.js");

/** Starts a process that cannot outlive the test. `ended` gives its status and all that it printed. */
export function start(file, args, options) {
  const child = spawn(file, args, { stdio: ["ignore", "pipe", "pipe"], ...options });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  const ended = once(child, "close").then(([status, signal]) => ({ status: status ?? signal, ...output }));

  async function printed(text, name = "stderr") {
    while (!output[name].includes(text)) {
      const result = await Promise.race([once(child[name], "data"), ended]);
      if (!Array.isArray(result)) throw new Error(`it ended before printing ${text}: ${JSON.stringify(result)}`);
    }
    return output[name];
  }
  return { child, ended, printed };
}

/** A user's folder, with the built package installed and the command at hand. */
export function project(files = {}) {
  const folder = folderWith(files);
  mkdirSync(join(folder, "node_modules/.bin"), { recursive: true });
  symlinkSync(ROOT, join(folder, "node_modules/cursor-machine"));
  symlinkSync(COMMAND, join(folder, "node_modules/.bin/cursors"));
  const launch = (...args) => start(process.execPath, [COMMAND, ...args], { cwd: folder });
  const cursors = (...args) => launch(...args).ended;
  const json = async (...args) => JSON.parse((await cursors(...args, "--json")).stdout);
  return { folder, launch, cursors, json };
}
