// The two kinds of hub, each in a process of its own that can be killed and started again at the same address.

import { expect, onTestFinished } from "vitest";
import { startWorkerd } from "../../scripts/workerd.ts";
import { COMMAND, start } from "../support/command.ts";
import { folderWith } from "../support/folder.ts";

export const TOKEN = "the-token-of-the-owner";

const LAUNCHERS = {
  async node({ folder, port, limits }) {
    const args = ["hub", "--json", "--port", port, "--token", TOKEN, "--limits", JSON.stringify(limits)];
    const { child, ended, printed } = start(process.execPath, [COMMAND, ...args.map(String)], { cwd: folder });
    const { url } = JSON.parse(await printed("}", "stdout"));
    async function kill() {
      child.kill("SIGKILL");
      expect(await ended).toMatchObject({ status: "SIGKILL", stderr: "" });
    }
    return { url, kill };
  },

  async workerd({ folder, port, limits, main, printed }) {
    const onOutput = (text) => printed.push(...text.split("\n").filter(Boolean));
    const { url, miniflare } = await startWorkerd({ token: TOKEN, folder, port, limits, main, onOutput });
    // Miniflare ends workerd with SIGKILL.
    return { url, kill: () => miniflare.dispose() };
  },
};

export async function launchHub(kind, { limits = {}, main } = {}) {
  const options = { folder: folderWith(), port: 0, limits: { execLeaseMs: 1500, ...limits }, main, printed: [] };
  let running = await LAUNCHERS[kind](options);
  const { url } = running;
  const hub = {
    url,
    printed: options.printed,
    /** What the Worker has reported or thrown. workerd's own notes, as on broken sockets, are left out. */
    errors: () => options.printed.filter((line) => !/^(workerd\/|kj\/|stack:)/.test(line)),
    async kill() {
      await running?.kill();
      running = undefined;
    },
    async start() {
      running = await LAUNCHERS[kind]({ ...options, port: Number(new URL(url).port) });
    },
  };
  onTestFinished(hub.kill);
  return hub;
}
