import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/folder.ts";
import { freeze, openBrowser } from "./harness.ts";

async function openTabs(count, prepare, site) {
  const browser = await openBrowser(site);
  const tabs = [];
  while (tabs.length < count) {
    tabs.push(await browser.openTab());
    await tabs.at(-1).evaluate(prepare, tabs.length);
  }
  return { browser, tabs };
}

async function openPlain() {
  globalThis.machine = await openMachine({ path: "shared" });
}

const workerCounts = (tabs) => Promise.all(tabs.map((tab) => tab.evaluate(() => workers.length)));

test("three tabs hand over, by a close and then a crash, with nothing lost or doubled", async () => {
  const { tabs } = await openTabs(3, async (tab) => {
    globalThis.performed = [];
    const effects = { [`echo${tab}`]: (n) => performed.push(n) && n };
    globalThis.machine = await openMachine({ path: "shared", effects });
    await machine.space.facet().assert(["present", tab]);
    globalThis.presence = [];
    globalThis.progress = new EventTarget();
    (async () => {
      for await (const { change, match } of machine.space.observe(["present", any])) {
        presence.push(`${change} ${match.tuple[1]}`);
        progress.dispatchEvent(new Event("presence"));
      }
    })();
  });
  expect(await workerCounts(tabs)).toEqual([1, 0, 0]);
  const [first, second, third] = tabs;

  // Calls with no ids, of which several are always under way, and each of which would show if it were applied twice.
  await third.evaluate(async () => {
    const program = await machine.install('cursors.out{ "item", cursors.effect("echo3", ...) } return ...');
    globalThis.waiting = (await start('return cursors.take{ "end" }.tuple')).result();
    Object.assign(globalThis, { count: 0, taken: [], isOver: false });
    globalThis.lanes = Array.from({ length: 8 }, async () => {
      while (!isOver) {
        const n = count++;
        const result = await (await machine.spawn(program, n)).result();
        await machine.space.out(["direct", result]);
        taken.push((await machine.space.take(["item", capture("n")])).captures.n);
        progress.dispatchEvent(new Event("taken"));
      }
    });
  });
  const untilMoreTaken = () =>
    third.evaluate(async () => {
      for (let n = 0; n < 40; n++)
        await new Promise((resolve) => progress.addEventListener("taken", resolve, { once: true }));
    });
  await untilMoreTaken();
  await first.close();
  await untilMoreTaken();
  expect(await workerCounts([second, third])).toEqual([1, 0]);
  const crashed = second.waitForEvent("crash");
  (await second.context().newCDPSession(second)).send("Page.crash").catch(() => {});
  await crashed;
  await untilMoreTaken();

  const seen = await third.evaluate(async () => {
    isOver = true;
    await Promise.all(lanes);
    await machine.space.out(["end"]);
    while (presence.length < 5) await new Promise((resolve) => progress.addEventListener("presence", resolve));
    const direct = (await machine.space.query(["direct", any])).map(({ tuple }) => tuple[1]);
    const [{ runs }] = await machine.query("SELECT count(*) - 1 AS runs FROM continuations");
    const lists = [performed, taken, direct].map((list) => list.sort((left, right) => left - right));
    return { count, runs, lists, presence, result: await waiting, left: await machine.space.query(["item", any]) };
  });
  expect(seen).toEqual({
    count: seen.runs,
    runs: seen.count,
    lists: Array(3).fill(Array.from({ length: seen.count }, (_, n) => n)),
    presence: ["added 1", "added 2", "added 3", "removed 1", "removed 2"],
    result: ["end"],
    left: [],
  });
});

test.each([
  ["the owner", 0],
  ["another", 1],
])("when %s of two tabs is closed, its ephemeral continuations and its handlers end", async (_which, index) => {
  const { tabs } = await openTabs(2, async (tab) => {
    globalThis.machine = await openMachine({ path: "shared", effects: { [`only${tab}`]: () => {} } });
    const source = 'cursors.assert{ "viewer", ... } cursors.sleep("1d")';
    await untilStatus(await start(source, tab, { id: `viewer${tab}`, ephemeral: true }), "sleeping");
  });
  await tabs[index].close();
  const seen = await tabs[1 - index].evaluate(async (gone) => {
    const { code } = await failureOf((await machine.get(`viewer${gone}`)).result());
    const viewers = (await machine.space.query(["viewer", any])).map(({ tuple }) => tuple[1]);
    return [code, viewers, await machine.missingGrants(["only1", "only2"])];
  }, index + 1);
  expect(seen).toEqual(["CANCELLED", [2 - index], [`only${index + 1}`]]);
});

test("the owner can close its machine and open it again, and tabs that come at once share one owner", async () => {
  const browser = await openBrowser();
  const tabs = [await browser.openTab(), await browser.openTab(), await browser.openTab()];
  await Promise.all(tabs.map((tab) => tab.evaluate(openPlain)));
  const counts = await workerCounts(tabs);
  expect(counts.toSorted()).toEqual([0, 0, 1]);
  const [owner, other] = [tabs[counts.indexOf(1)], tabs[counts.indexOf(0)]];
  await other.evaluate(() => {
    globalThis.mail = machine.mailbox("box").receive();
  });
  await owner.evaluate(() => machine.close());
  await owner.evaluate(openPlain);
  await owner.evaluate(() => machine.mailbox("box").send("hello"));
  expect((await other.evaluate(() => mail)).value).toBe("hello");
});

test("a frozen owner keeps no other tab waiting, and has all that it had when it thaws", async () => {
  const { tabs } = await openTabs(2, openPlain);
  const [frozen, other] = tabs;
  await frozen.evaluate(async () => {
    await machine.space.assert(["present"]);
    globalThis.taking = machine.space.take(["job", capture("n")]);
    await machine.space.out(["ready"]);
  });
  const thaw = await freeze(frozen);
  await other.waitForFunction(() => workers.length === 1, null, { polling: 20 });
  expect(
    await other.evaluate(() => machine.space.out(["job", 7]).then(() => machine.space.query(["present"]))),
  ).toHaveLength(1);
  await thaw();
  expect((await frozen.evaluate(() => taking)).captures).toEqual({ n: 7 });
});

test("a frozen page catches up on its timers when it thaws", async () => {
  // The Worker's clock is moved by the script that the test puts before it.
  let daysAhead = 0;
  const worker = (_, response) =>
    response
      .writeHead(200, { "Content-Type": "text/javascript" })
      .end(
        `{ const { now } = Date; Date.now = () => now() + ${daysAhead} * 86400000; }\n${readFileSync(join(ROOT, "dist/browser/machine.js"))}`,
      );
  const { tabs } = await openTabs(1, openPlain, {
    files: { "/cursor-machine/machine.js": worker },
    headers: undefined,
  });
  const [page] = tabs;
  await page.evaluate(async () => {
    const handle = await start(
      'for day = 1, 3 do cursors.sleep_until(... + day * 86400000) end return "woke"',
      Date.now(),
    );
    globalThis.result = handle.result();
    await untilStatus(handle, "sleeping");
  });
  const thaw = await freeze(page);
  daysAhead = 3;
  await thaw();
  expect(await page.evaluate(() => result)).toBe("woke");
});

test.each(["worker.js", "sqlite3.wasm"])("a page that thaws offline without %s goes on once online", async (file) => {
  const { browser, tabs } = await openTabs(1, openPlain);
  const [page] = tabs;
  await page.evaluate(async () => {
    globalThis.result = (await start('return cursors.take({ "go" }).tuple[1]')).result();
    globalThis.terminated = 0;
    const { terminate } = Worker.prototype;
    Worker.prototype.terminate = function () {
      terminated++;
      terminate.call(this);
    };
    Object.defineProperty(navigator, "onLine", { value: false, configurable: true });
  });
  await browser.context.route(`**/${file}`, (route) => route.abort());
  await (await freeze(page))();
  await page.waitForFunction(() => terminated === 2, null, { polling: 20 });
  await browser.context.unrouteAll();
  const result = await page.evaluate(async () => {
    delete navigator.onLine;
    dispatchEvent(new Event("online"));
    await machine.space.out(["go"]);
    return globalThis.result;
  });
  expect(result).toBe("go");
});

test("retries go at once when the network returns", async () => {
  const { browser, tabs } = await openTabs(1, async () => {
    const send = () => (navigator.onLine ? "sent" : Promise.reject(new Error("offline")));
    globalThis.machine = await openMachine({ path: "shared", effects: { send } });
  });
  const [page] = tabs;
  await browser.context.setOffline(true);
  await page.evaluate(async () => {
    globalThis.handle = await start('return cursors.effect("send", nil, { backoff = "1h" })');
    for await (const { message } of handle.watch()) if (message?.includes("trying again in")) break;
  });
  await browser.context.setOffline(false);
  expect(await page.evaluate(() => handle.result())).toBe("sent");
});

test("the http effect answers, and refuses a redirect that it cannot check", async () => {
  const files = {
    "/answer": "text",
    "/moved": (_, response) => response.writeHead(302, { Location: "/answer" }).end(),
  };
  const { tabs } = await openTabs(1, openPlain, { files });
  const answers = await tabs[0].evaluate(async () => {
    await machine.grant("http");
    const source = 'local ok, answer = pcall(cursors.effect, "http", { url = ... }) return answer.body or answer.code';
    return Promise.all(["/answer", "/moved"].map(async (path) => (await start(source, origin + path)).result()));
  });
  expect(answers).toEqual(["text", "BAD_REDIRECT"]);
});
