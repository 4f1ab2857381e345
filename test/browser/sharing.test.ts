import { expect, onTestFinished, test } from "vitest";
import { createToken, manageScope, startHub } from "../../src/hub.ts";
import * as onNode from "../../src/index.ts";
import { eventually, scope, TOKEN, tap } from "../sync/harness.ts";
import { openBrowser } from "./harness.ts";

const CHUNK = /\/(link|origin|verify)-[^/]*\.js$/;

/** A hub, a body on Node that has joined it, and a browser whose tabs share one database. */
async function openParty() {
  const hub = await startHub({ path: ":memory:", token: TOKEN, port: 0 });
  const node = await onNode.openMachine({ path: ":memory:" });
  onTestFinished(() => node.close().then(hub.close));
  await node.connect(hub.url, { scope, token: TOKEN });
  const line = await tap(hub.url);
  const fetched = [];
  const browser = await openBrowser({ headers: (path) => void fetched.push(CHUNK.exec(path)?.[1]) });
  let count = 0;
  return {
    hub,
    node,
    line,
    context: browser.context,
    chunksFetched: () => fetched.filter(Boolean).sort(),
    async openTab(reloaded) {
      await reloaded?.reload();
      const page = reloaded ?? (await browser.openTab());
      await page.evaluate(
        async ([url, scope, token]) => {
          globalThis.machine = await openMachine({ path: "app" });
          globalThis.party = { scope };
          globalThis.join = async (options) =>
            (globalThis.connection = await machine.connect(url, { scope, token, ...options }));
        },
        [line.url, scope, TOKEN],
      );
      return page;
    },
    async expectBothWays(page) {
      await node.space.out(["there", ++count], { scope });
      await page.evaluate(async () => {
        const { tuple } = await machine.space.take(["there", any], party);
        await machine.space.out(["back", tuple[1]], party);
      });
      expect((await node.space.take(["back", onNode.any], { scope })).tuple).toEqual(["back", count]);
    },
  };
}

const statusIn = (page) => page.evaluate(() => connection.status());
const join = (page, options) => page.evaluate(async (options) => (await join(options)).status(), options);
const becomes = (page, status) => eventually(async () => expect(await statusIn(page)).toMatchObject(status));

async function collectGarbage(page) {
  await page.requestGC();
  await page.requestGC();
}

test("the code of sharing is fetched by the first connect that can reach it, and a wrong token is refused", async () => {
  const { context, openTab, chunksFetched, expectBothWays } = await openParty();
  const page = await openTab();
  await page.evaluate(async () => [await machine.bodyId(), await (await start("cursors.out{ 1 }")).result()]);
  await context.route(CHUNK, (route) => route.abort());
  const unloaded = { code: "LOAD_FAILED", message: expect.stringContaining("link-") };
  expect(await page.evaluate(() => failureOf(join()))).toEqual(unloaded);
  expect(await page.evaluate(() => failureOf(machine.verify()))).toMatchObject({ code: "LOAD_FAILED" });
  expect(chunksFetched()).toEqual([]);
  await context.unrouteAll();

  expect(await page.evaluate(() => failureOf(join({ token: "wrong" })))).toMatchObject({ code: "UNAUTHORIZED" });
  expect(chunksFetched()).toEqual(["link", "origin"]);
  expect(await join(page)).toMatchObject({ state: "online" });
  await expectBothWays(page);
  expect(await page.evaluate(() => machine.verify())).toMatchObject({ signers: [{ records: 1 }], faults: [] });
  expect(chunksFetched()).toEqual(["link", "origin", "verify"]);
});

test("a flush can be given up, and what was queued survives a reload under the same key", async () => {
  const { node, line, openTab } = await openParty();
  const page = await openTab();
  line.cut();
  expect(await join(page)).toMatchObject({ state: "offline", problem: { code: "HUB_UNREACHABLE" } });
  const [body, reason] = await page.evaluate(async () => {
    await machine.space.out(["note"], party);
    const controller = new AbortController();
    const flushing = connection.flush({ signal: controller.signal }).catch((thrown) => thrown);
    await connection.status();
    controller.abort("enough");
    return [await machine.bodyId(), await flushing];
  });
  expect(reason).toBe("enough");

  await openTab(page);
  expect(await join(page)).toMatchObject({ state: "offline", queued: 1 });
  const flushing = page.evaluate(() => connection.flush());
  line.isCut = false;
  await flushing;
  expect(await node.space.query(["note"], { scope })).toMatchObject([{ publisher: body }]);
});

test("a connection that its caller has dropped outlives the owner, and a standby outlives its holder", async () => {
  const { node, openTab, expectBothWays } = await openParty();
  const [owner, holder, standby] = [await openTab(), await openTab(), await openTab()];
  await join(holder);
  await holder.evaluate(async () => {
    await machine.space.assert(["present"], party);
    globalThis.waiting = machine.space.take(["late", any], party);
    delete globalThis.connection;
  });
  await collectGarbage(holder);
  await expectBothWays(owner);

  await owner.close();
  await node.space.out(["late", 1], { scope });
  expect(await holder.evaluate(async () => (await waiting).tuple)).toEqual(["late", 1]);
  expect(await node.space.query(["present"], { scope })).toHaveLength(1);

  expect(await join(standby)).toMatchObject({ state: "standby" });
  await expectBothWays(standby);
  await holder.close();
  await becomes(standby, { state: "online" });
  await expectBothWays(standby);
  await eventually(async () => expect(await node.space.query(["present"], { scope })).toEqual([]));
});

test("the owner's standby takes the connection over from a tab that closes", async () => {
  const { openTab, expectBothWays } = await openParty();
  const [owner, holder] = [await openTab(), await openTab()];
  await join(holder);
  expect(await join(owner)).toMatchObject({ state: "standby" });
  await holder.close();
  await becomes(owner, { state: "online" });
  await expectBothWays(owner);
});

test("a handover opens no connection that had been closed or replaced, and tells of one that is refused", async () => {
  const { hub, node, openTab } = await openParty();
  const [owner, page] = [await openTab(), await openTab()];
  const token = createToken(TOKEN, { scope: "other", rights: ["read"] });
  await page.evaluate(async (token) => {
    globalThis.replaced = await join();
    await (await join()).close();
    await machine.space.out(["unsent"], party);
    await join({ scope: "other", token });
  }, token);
  await collectGarbage(page);
  await manageScope(hub.url, { scope: "other", token: TOKEN, revoke: token });
  await owner.close();

  expect(await page.evaluate(() => replaced.status())).toMatchObject({ state: "closed", queued: 1 });
  expect(await page.evaluate(() => failureOf(replaced.flush()))).toMatchObject({ code: "CONNECTION_CLOSED" });
  expect(await statusIn(page)).toMatchObject({ state: "refused", problem: { code: "UNAUTHORIZED" } });
  expect(await page.evaluate(() => failureOf(connection.flush()))).toMatchObject({ code: "UNAUTHORIZED" });
  expect(await page.evaluate(() => failureOf(connection.close()))).toBe("no failure");
  expect(await node.space.query(["unsent"], { scope })).toEqual([]);
});

test("a connection waits for code that its new owner cannot yet fetch", async () => {
  const { context, openTab, expectBothWays } = await openParty();
  const [owner, page] = [await openTab(), await openTab()];
  await join(page);
  await context.route(CHUNK, (route) => route.abort());
  await owner.close();
  await becomes(page, { state: "offline", problem: { code: "LOAD_FAILED" } });
  const givenUp = await page.evaluate(() => {
    machine.space.out(["note"], party);
    return connection.flush({ signal: AbortSignal.timeout(1) }).catch(({ name }) => name);
  });
  expect(givenUp).toBe("TimeoutError");
  const flushing = page.evaluate(() => connection.flush());
  await context.unrouteAll();
  await flushing;
  await becomes(page, { state: "online", queued: 0 });
  await expectBothWays(page);
});
