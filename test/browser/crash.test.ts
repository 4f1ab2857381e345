import { expect, test } from "vitest";
import { launch, serve } from "./harness.ts";

const RUNS = 8;
const STEPS = 30;

/** Opens the body, and begins its runs or finds them. The handler tells the server, which outlives every crash. */
async function begin({ storage, runs, steps }) {
  const add = async ({ total, n }, { id }) => {
    await fetch(`/effect?${id}`);
    return total + n;
  };
  globalThis.machine = await openMachine({ path: "crash", storage, effects: { add } });
  const source = `local total = 0
    for n = 1, ... do total = cursors.effect("add", { total = total, n = n }) print(n) end
    return total`;
  const handles = await Promise.all(Array.from({ length: runs }, (_, n) => start(source, steps, { id: `run-${n}` })));
  globalThis.results = Promise.all(handles.map((handle) => handle.result()));
}

async function finish() {
  const totals = await results;
  const counts = await machine.query(`SELECT (SELECT count(*) FROM receipts) AS receipts,
    (SELECT count(*) FROM logs WHERE source = 'print') AS lines, (SELECT count(*) FROM workers) AS workers`);
  return { totals, ...counts[0], ids: (await machine.query("SELECT id FROM effects")).map(({ id }) => id) };
}

/** Each gives the page in which the work goes on. */
const CRASHES = {
  async "a reload"({ page, job }) {
    await page.reload();
    await page.evaluate(begin, job);
    return { page };
  },
  async "a terminated Worker"({ page }) {
    await page.evaluate(() => workers.at(-1).terminate());
    return { page };
  },
  async "a killed browser"({ browser: killed, origin, job }) {
    await killed.kill();
    const browser = await launch(origin, killed.profile);
    const page = await browser.openTab();
    await page.evaluate(begin, job);
    return { browser, page };
  },
};

test.each(
  Object.keys(CRASHES).flatMap((crash) => [
    [crash, "opfs-sahpool"],
    [crash, "opfs"],
  ]),
)(
  "%s in mid-run on %s ends in the right results, with one receipt an effect",
  { timeout: 180_000 },
  async (crash, storage) => {
    const performed = [];
    let onEffect = () => {};
    let held = [];
    // Past the next crash's mark only a few effects are answered, so it always comes in mid-run.
    const effect = (request, response) => {
      performed.push(request.url.split("?")[1]);
      onEffect(response);
    };
    const origin = await serve({ files: { "/effect": effect } });
    const job = { storage, runs: RUNS, steps: STEPS };
    const untilEffects = (count) =>
      new Promise((resolve) => {
        onEffect = (response) => {
          if (performed.length >= count) resolve();
          if (performed.length < count + 20) response.end();
          else held.push(response);
        };
        for (const response of held) response.end();
        held = [];
      });
    const browser = await launch(origin);
    const state = { browser, page: await browser.openTab(), origin, job };
    let marked = untilEffects(40);
    await state.page.evaluate(begin, job);
    for (const next of [140, Number.POSITIVE_INFINITY]) {
      await marked;
      Object.assign(state, await CRASHES[crash](state));
      marked = untilEffects(next);
    }

    const { ids, ...outcome } = await state.page.evaluate(finish);
    const totals = Array(RUNS).fill((STEPS * (STEPS + 1)) / 2);
    expect(outcome).toEqual({ totals, receipts: RUNS * STEPS, lines: RUNS * STEPS, workers: 1 });
    // A page that lives on remembers what its handlers did, so none of them runs twice.
    const attempts = crash === "a terminated Worker" ? performed : [...new Set(performed)];
    expect(attempts.sort()).toEqual(ids.sort());
  },
);

test("a body in memory ends with its Worker, and no call hangs", async () => {
  const page = await (await launch(await serve())).openTab();
  const failures = await page.evaluate(async () => {
    globalThis.machine = await openMachine({ path: ":memory:" });
    const waiting = failureOf((await start('cursors.sleep("1d")')).result());
    workers[0].terminate();
    return [await waiting, await failureOf(machine.list())];
  });
  expect(failures.map(({ code }) => code)).toEqual(["CONNECTION_LOST", "CONNECTION_LOST"]);
});
