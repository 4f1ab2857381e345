import { join } from "node:path";
import { onTestFinished } from "vitest";
import { launchChromium } from "../../scripts/chromium.ts";
import { ISOLATED, serveSite } from "../../scripts/static-site.ts";
import { folderWith, ROOT } from "../support/folder.ts";

export const STORAGES = ["opfs-sahpool", "opfs", "memory"];

/** The built package as a plain module, with the few helpers that tests use inside the page. */
const PAGE_SCRIPT = `
  import * as library from "/cursor-machine/index.js";
  Object.assign(globalThis, library, {
    workers: [],
    start: async (source, args, options) => machine.spawn(await machine.install(source), args, options),
    failureOf: (promise) => promise.then(() => "no failure", ({ code, message }) => ({ code, message })),
    async untilStatus(handle, wanted) {
      for await (const { status } of handle.watch()) if (status === wanted) return;
      throw new Error("it never was " + wanted);
    },
  });
  globalThis.Worker = class extends Worker {
    constructor(...given) {
      super(...given);
      workers.push(this);
    }
  };`;

export async function serve(site = {}) {
  const { origin, stop } = await serveSite({
    headers: () => ISOLATED,
    ...site,
    folders: { "/cursor-machine/": join(ROOT, "dist/browser"), ...site.folders },
    files: { "/tab.html": '<script type="module" src="/tab.js"></script>', "/tab.js": PAGE_SCRIPT, ...site.files },
  });
  onTestFinished(stop);
  return origin;
}

/** A browser that cannot outlive the test, which fails if any of its pages has an uncaught error. */
export async function launch(origin, profile = folderWith()) {
  const context = await launchChromium(profile);
  const errors = [];
  context.on("weberror", (event) => errors.push(event.error()));
  context.setDefaultTimeout(0);
  onTestFinished(async () => {
    await context.close();
    if (errors.length > 0) throw errors[0];
  });
  return {
    context,
    profile,
    async openTab(path = "/tab.html") {
      const page = await context.newPage();
      await page.goto(origin + path);
      return page;
    },
    /** Every process of the browser, with no chance to store anything. */
    async kill() {
      const session = await context.browser().newBrowserCDPSession();
      const { processInfo } = await session.send("SystemInfo.getProcessInfo");
      const closed = new Promise((resolve) => context.on("close", resolve));
      // Playwright makes the browser the leader of a group.
      process.kill(-processInfo.find(({ type }) => type === "browser").id, "SIGKILL");
      await closed;
    },
  };
}

export const openBrowser = async (site) => launch(await serve(site));
export const openTab = async (site) => (await openBrowser(site)).openTab();

/** Freezes a page as a browser would, and gives the function that thaws it. */
export async function freeze(page) {
  // Playwright's own session keeps each page visible, which a frozen one cannot be, and it has no option to stop.
  const session = page._connection.toImpl(page).delegate._mainFrameSession._client;
  await session.send("Emulation.setFocusEmulationEnabled", { enabled: false });
  const frozen = page.waitForEvent("console", (message) => message.text() === "frozen");
  await page.evaluate(() => document.addEventListener("freeze", () => console.log("frozen")));
  await session.send("Page.setWebLifecycleState", { state: "frozen" });
  await frozen;
  return () => session.send("Page.setWebLifecycleState", { state: "active" });
}
