import { join } from "node:path";
import { expect, test } from "vitest";
import { project, start } from "../support/command.ts";
import { ROOT } from "../support/folder.ts";
import { serve } from "../support/server.ts";

const example = (path) => join(ROOT, "examples", path);
const ORDER = ["run", example("order/order.lua"), "--effects", example("order/effects.js"), "--id", "order"];

async function effectsOf(json) {
  return (await json("history", "order")).flatMap(({ effects }) => effects.map(({ name }) => name));
}

test.each([
  ["order.json", { status: "shipped", cents: 5000, tracking: "parcel-A-1042" }, []],
  ["out-of-stock.json", { status: "refunded", cents: 18900, reason: "out_of_stock" }, ["payments.refund"]],
])("the order in %s", async (file, result, lastEffects) => {
  const { json } = project();
  expect(await json(...ORDER, "--args", `@${example(`order/${file}`)}`)).toEqual(result);
  expect(await effectsOf(json)).toEqual(["payments.charge", "warehouse.ship", ...lastEffects]);
});

test("an order cancelled while no process runs is refunded by the next one", async () => {
  const { launch, cursors, json } = project();
  const running = launch(...ORDER, "--args", '{"id":"A","grace":"1d","items":[{"cents":5,"count":1}]}');
  await running.printed("waiting");
  running.child.kill("SIGKILL");
  await running.ended;
  expect(await json("cancel", "order")).toMatchObject({ status: "cancelling" });
  expect(await cursors(...ORDER)).toMatchObject({ status: 1, stderr: expect.stringContaining("refunded") });
  expect(await effectsOf(json)).toEqual(["payments.charge", "payments.refund"]);
});

test("the link checker crawls a site, each page once, and stays on it", async () => {
  const other = await serve((_, response) => response.end());
  const pages = {
    "/": `<a href="/docs">docs</a> <IMG SRC=logo.png> <a href="${other.origin}/">x</a> <!-- <a href="/hidden"> -->`,
    "/docs/": `<a href='guide?a=1&amp;b=2#top'>guide</a> <a href="../gone">gone</a> <a href="mailto:a@example.com">`,
    "/docs/guide?a=1&b=2": '<a href="/">home</a> <a href="/down">down</a>',
  };
  const { origin, requests } = await serve(({ url }, response) => {
    if (url === "/docs") response.writeHead(301, { Location: "/docs/" }).end();
    else if (url === "/logo.png") response.end(Buffer.of(0x89, 0x50));
    else if (url in pages) response.writeHead(200, { "Content-Type": "text/html" }).end(pages[url]);
    else response.writeHead(url === "/down" ? 500 : 404).end();
  });

  const { cursors, json } = project();
  const call = ["run", example("link-checker/check-links.lua"), "--args", JSON.stringify({ url: origin })];
  const refused = await cursors(...call, "--grant", `http:${other.origin}`);
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining(`--grant http:${origin}`) });
  expect(await json(...call, "--grant", `http:${origin}`)).toEqual({
    checked: 6,
    unchecked: 0,
    broken: [
      { url: `${origin}/gone`, found_on: `${origin}/docs`, problem: "status 404" },
      { url: `${origin}/down`, found_on: `${origin}/docs/guide?a=1&b=2`, problem: expect.stringContaining("500") },
    ],
  });
  const fetched = requests.map(({ url }) => url).filter((url) => url !== "/down");
  expect(fetched.sort()).toEqual([...Object.keys(pages), "/docs", "/gone", "/logo.png"].sort());
  expect(other.requests).toEqual([]);
});

test("the watch party outlives its leader", async () => {
  const { status, stdout } = await start(process.execPath, [example("watch-party-cursor-machine.mjs")]).ended;
  expect(status).toBe(0);
  expect(stdout.match(/(?<=in the room: ).*/g)).toEqual([
    "laptop, phone, tablet",
    "laptop, phone, tablet, tv",
    "laptop, phone, tablet, tv",
    "laptop, phone, tablet",
    "nobody",
  ]);
  expect(stdout).toContain('checkpointed {"state":"playing","leader":"tv","minute":1}');
  expect(stdout.match(/takes the remote/g)).toHaveLength(1);
  expect(stdout).toContain("stopped at minutes 3, 3, 3");
});

test("the worker pool shares out its jobs, and leaves nothing behind", async () => {
  const { cursors, json } = project();
  const { stdout, stderr } = await cursors("run", example("worker-pool/pool.lua"));
  expect(JSON.parse(stdout)).toEqual({ jobs: 10, primes: 9592 });
  expect(new Set(stderr.match(/^\[.*?\]/gm)).size).toBe(4);
  expect(await json("tuples")).toEqual([]);
});

const APPROVAL = ORDER.with(1, example("approval/approval.lua"));

test.each([
  ["approve", { status: "shipped", by: "me", tracking: "parcel-A-1044" }, "warehouse.ship"],
  ["reject", { status: "rejected", by: "me" }, "payments.refund"],
])("an order gets the decision to %s while no process runs", async (verdict, result, lastEffect) => {
  const { launch, cursors, json } = project();
  const running = launch(...APPROVAL, "--args", `@${example("approval/order.json")}`);
  await running.printed("waiting for");
  expect(await json("tuples")).toMatchObject([{ tuple: ["needs approval", "A-1044", 96000] }]);
  running.child.kill("SIGKILL");
  await running.ended;
  await cursors("out", JSON.stringify(["decision", "A-1044", verdict, "me"]));
  expect(await json(...APPROVAL)).toEqual(result);
  expect(await effectsOf(json)).toEqual(["payments.charge", lastEffect]);
  expect(await json("tuples")).toEqual([]);
});

test("an order that nobody decides on is refunded", async () => {
  const { json } = project();
  expect(await json(...APPROVAL, "--args", '{"id":"A","cents":5,"patience":"10ms"}')).toEqual({ status: "expired" });
  expect(await effectsOf(json)).toEqual(["payments.charge", "payments.refund"]);
});
