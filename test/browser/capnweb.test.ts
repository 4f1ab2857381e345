import { expect, test } from "vitest";
import { answerBatch, CHECKOUT, shop } from "../support/capnweb.ts";
import { serve } from "../support/server.ts";
import { openBrowser } from "./harness.ts";

const CORS = { "Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "Idempotency-Key" };
const CHUNK = /capnweb-batch-.*\.js$/;

async function openShop() {
  const { origin, requests } = await serve(({ method, body }, response) =>
    method === "OPTIONS" ? response.writeHead(204, CORS).end() : answerBatch(shop(), body, response, CORS),
  );
  const fetched = [];
  const headers = (path) => void fetched.push(path);
  const { context, openTab } = await openBrowser({ headers });
  const page = await openTab();
  await page.evaluate(async (origin) => {
    globalThis.machine = await openMachine({ path: "app", grants: [`capnweb:${origin}`] });
    await (await start("return 1")).result();
  }, origin);
  const checkOut = () =>
    page.evaluate(
      async (given) => {
        globalThis.handle = await start(...given);
      },
      [CHECKOUT, origin],
    );
  return { context, page, requests, checkOut, chunksFetched: () => fetched.filter((path) => CHUNK.test(path)) };
}

test("the Worker fetches the effect's code when it is first used, and calls another origin once", async () => {
  const { page, requests, checkOut, chunksFetched } = await openShop();
  expect(chunksFetched()).toEqual([]);
  await checkOut();
  const [sku, id] = await page.evaluate(() => handle.result());
  expect(sku).toBe("urn");
  expect(requests).toMatchObject([{ method: "OPTIONS" }, { method: "POST", headers: { "idempotency-key": id } }]);
  expect(chunksFetched()).toHaveLength(1);
});

test("code that was out of reach is fetched by a later attempt", async () => {
  const { context, page, checkOut } = await openShop();
  await context.route(CHUNK, (route) => route.abort());
  await checkOut();
  const logged = () => page.evaluate(async () => (await handle.logs())[0]?.message);
  await expect.poll(logged, { timeout: 30_000 }).toContain("its code could not be loaded");
  await context.unrouteAll();
  await page.evaluate(() => machine.retryNow());
  expect(await page.evaluate(() => handle.result())).toContain("urn");
});
