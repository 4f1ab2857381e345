// Finds or installs a browser, and starts it, for the tests and the benchmark. CHROMIUM may name one.

import { execSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type BrowserContext, chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const USUAL_PLACES = [
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
];
/** Besides Playwright's own, which keep it off the network. */
const FLAGS = ["--disable-gpu", "--disable-quic"];

function onPath(name: string): string[] {
  return (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name));
}

function find(): string | undefined {
  return (
    process.env.CHROMIUM || [...NAMES.flatMap(onPath), ...USUAL_PLACES, chromium.executablePath()].find(existsSync)
  );
}

export function requireChromium(): string {
  if (find() === undefined) {
    const mayUseApt = process.getuid?.() === 0 && existsSync("/etc/debian_version");
    const command = mayUseApt
      ? "apt-get update -qq && apt-get install -qq --no-install-recommends chromium"
      : "npx playwright-core install chromium --no-shell";
    console.error(`No Chrome or Chromium was found, so one is being installed: ${command}`);
    execSync(command, { stdio: ["ignore", "ignore", 2], env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" } });
  }
  const found = find();
  if (found === undefined) throw new Error("no Chrome or Chromium was found: set CHROMIUM to the path of one");
  return found;
}

/** With a profile on disk: one without keeps its storage in memory. */
export function launchChromium(profile: string): Promise<BrowserContext> {
  return chromium.launchPersistentContext(profile, { executablePath: requireChromium(), args: FLAGS });
}
