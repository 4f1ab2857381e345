import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startWorkerd } from "../../scripts/workerd.ts";
import { openMachine } from "../../src/index.ts";
import { startExample } from "../support/example.ts";
import { folderWith } from "../support/folder.ts";
import { eventually, TOKEN, tap } from "../sync/harness.ts";
import { launch } from "./harness.ts";

/** The example's server, with the Durable Object for its hub, behind a line that the test can cut. */
async function openExample(name) {
  const { url, miniflare } = await startWorkerd({ token: TOKEN, folder: folderWith() });
  onTestFinished(() => miniflare.dispose());
  const line = await tap(url);
  const server = await startExample(name, { env: { CURSORS_HUB: line.url, CURSORS_HUB_TOKEN: TOKEN } });
  const invitation = await (await fetch(new URL("invitation", server.url))).json();
  return { ...server, ...(await launch(server.url.origin)), line, hub: url, invitation };
}

/** An example's own hub takes the port after its site's. */
async function findFreePair() {
  const [site, hub] = [createServer(), createServer()];
  await once(site.listen(0, "127.0.0.1"), "listening");
  const { port } = site.address();
  const isFree = await once(hub.listen(port + 1, "127.0.0.1"), "listening").catch(() => false);
  await Promise.all([site, hub].map((server) => new Promise((resolve) => server.close(resolve))));
  return isFree ? port : findFreePair();
}

const shows = (page, selector, ...texts) =>
  eventually(async () => expect((await page.locator(selector).allTextContents()).sort()).toEqual(texts));

test("the watch party keeps two tabs and a Node body in step, and a tab that was offline catches up", async () => {
  const { openTab, line, hub, invitation, cwd } = await openExample("watch-party");
  const tabs = [];
  for (const name of ["<i>laptop", "téléphone"]) {
    const tab = await openTab("/");
    await tab.getByLabel("Your name").fill(name);
    await tab.getByRole("button", { name: "Join" }).click();
    tabs.push(tab);
  }
  const [laptop, phone] = tabs;
  const allShow = (text) => Promise.all(tabs.map((tab) => shows(tab, "output", text)));
  async function allArePresent() {
    await shows(laptop, "li", "<i>laptop (you)", "projector", "téléphone");
    await shows(phone, "li", "<i>laptop", "projector", "téléphone (you)");
  }
  await allArePresent();
  await allShow("paused at minute 0");

  await laptop.getByLabel("Minute").fill("30");
  await allShow("paused at minute 30");
  await phone.getByRole("button", { name: "Play" }).click();
  await laptop.getByText(/playing at minute (?!30)/).waitFor();
  await laptop.getByRole("button", { name: "Pause" }).click();
  await laptop.getByText(/paused at/).waitFor();
  const paused = await laptop.textContent("output");
  await allShow(paused);

  await phone.getByLabel("offline").check();
  await shows(laptop, "li", "<i>laptop (you)", "projector");
  await shows(phone, "li", "téléphone (you)");
  await laptop.getByLabel("Minute").fill("60");
  await shows(laptop, "output", "paused at minute 60");
  await phone.getByLabel("Minute").fill("89");
  await shows(phone, "#connection", "offline, 1 to send");
  await shows(phone, "output", paused);
  await phone.getByLabel("offline").uncheck();
  await allShow("paused at minute 89");
  await allArePresent();

  line.cut();
  await phone.reload();
  await phone.getByText("offline: the hub is out of reach").waitFor();
  await shows(phone, "output", "paused at minute 89");
  line.isCut = false;
  await phone.getByRole("button", { name: "Play" }).click();
  await allShow("paused at minute 90");
  await allArePresent();
  for (const tab of tabs) expect(await tab.textContent("[role=alert]")).toBe("");
  expect(readdirSync(join(cwd, ".cursors/watch-party"))).not.toContain("hub.db");

  const guest = await openMachine({ path: ":memory:" });
  onTestFinished(() => guest.close());
  const { party, token } = invitation;
  await expect(guest.connect(hub, { scope: "another", token })).rejects.toMatchObject({ code: "UNAUTHORIZED" });
  const connection = await guest.connect(hub, { scope: party.scope, token });
  expect((await connection.status()).rights).toEqual(["read", "assert"]);
  const remote = guest.mailbox("remote", { scope: party.scope });
  for (const press of [null, { play: true }, -1, 1.5, 91, "timeout", 7]) await remote.send(press);
  await allShow("paused at minute 7");
});

test("a program in a tab says why it waits, takes a step on the server once that is there, and verifies it", async () => {
  const { openTab, cwd, invitation } = await openExample("nvme");
  const page = await openTab("/");
  const note = "<img src=x> déjà vu";
  await page.getByLabel("Note").fill(note);
  await page.getByRole("button", { name: "Keep" }).click();
  const waiting = 'Waiting: no body in the scope "nvme" offers nvme';
  await shows(page, "article p", waiting);
  await page.reload();
  await shows(page, "article p", waiting);
  await shows(page, "article h2", note);

  await page.getByLabel("The server is in the scope").check();
  const [, file] = /^4 words kept in (.*)/.exec(await page.getByText("words kept in").textContent());
  expect(readFileSync(join(cwd, file), "utf8")).toBe(`${note}\n`);
  const server = `the server ${invitation.server.slice(0, 8)}`;
  expect(await page.locator("td:not(:first-child)").allTextContents()).toEqual(
    [
      ["start", "this tab"],
      ["join", "this tab"],
      ["effect nvme", server],
      ["done", server],
      ["done", "this tab"],
    ].flat(),
  );
  await page.getByRole("button", { name: "Verify" }).click();
  await shows(page, "output", `2 records are as ${server} signed them`);

  await Promise.all([page.waitForResponse(/disk/), page.getByLabel("The server is in the scope").uncheck()]);
  await page.getByLabel("Note").fill("later");
  await page.getByRole("button", { name: "Keep" }).click();
  await page.getByText("Waiting: no body").waitFor();
  await page.getByLabel("The server is in the scope").check();
  await page.getByText("1 word kept in").waitFor();
  expect(await page.textContent("[role=alert]")).toBe("");
});

test("with a hub of its own, the watch party goes on from its minute when the server is started again", async () => {
  const port = String(await findFreePair());
  const first = await startExample("watch-party", { port });
  const page = await (await launch(first.url.origin)).openTab("/?name=guest");
  await shows(page, "output", "paused at minute 0");
  await page.getByLabel("Minute").fill("89");
  await shows(page, "output", "paused at minute 89");
  first.child.kill("SIGKILL");
  await first.ended;
  await page.getByRole("button", { name: "Play" }).click();
  await startExample("watch-party", { port, cwd: first.cwd });
  await shows(page, "output", "paused at minute 90");
});
