import { expect, test } from "vitest";
import { start } from "../machine/harness.ts";
import { workshop } from "./harness.ts";

const COUNT = 'for n = 1, 3 do print("line " .. n) cursors.checkpoint({ n = n }) cursors.sleep(0) end';

async function told(events) {
  const seen = [];
  for await (const event of events) if (event.type !== "status") seen.push(event.message ?? event.state.n);
  return seen;
}

test("every state is given in order among the lines, live or afterwards, and from any cursor", async () => {
  const handle = await start((await workshop()).machine, COUNT);
  const all = ["line 1", 1, "line 2", 2, "line 3", 3];
  expect(await told(handle.watch({ states: true }))).toEqual(all);
  expect(await told(handle.watch({ states: true }))).toEqual(all);
  expect(await told(handle.watch({ states: true, cursor: 1 }))).toEqual(all.slice(2));
  expect(await told(handle.watch({ cursor: 3 }))).toEqual(["line 3"]);
});

test("a status carries the latest state, and tells of an upgrade", async () => {
  const source = 'cursors.checkpoint("half") cursors.sleep("1d")';
  const handle = await (await workshop()).run(source);
  const events = handle.watch();
  expect((await events.next()).value).toMatchObject({ status: "sleeping", cursor: 2, state: "half" });
  await handle.upgrade({ source: `${source} return 1` });
  expect((await events.next()).value).toMatchObject({ status: "sleeping", cursor: 3, state: "half" });
  await events.return();
});
