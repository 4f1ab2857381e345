import { join } from "node:path";

import { expect, test } from "vitest";
import { any } from "../../src/index.ts";
import { project } from "../support/command.ts";
import { ROOT } from "../support/folder.ts";
import { admitted, askFor, dial } from "../sync/raw.ts";
import { eventually, launchBody } from "./bodies.ts";
import { launchHub } from "./hubs.ts";
import { PROGRAMS, scope } from "./workload.ts";

const programs = {
  ...PROGRAMS,
  present: `local name, lease = table.unpack((...))
    cursors.assert({ "up", name }, { scope = "${scope}", lease = lease })
    print("asserted")
    cursors.sleep("1d")`,
};

async function countingHub() {
  const hub = await launchHub("workerd", { main: join(ROOT, "test/hubs/counting-worker.js") });
  return { ...hub, events: () => hub.printed.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line)) };
}

async function present(folder, name, hub, lease) {
  const body = await launchBody(folder, name, { [scope]: hub }, { programs });
  await body.call("spawn", "present", [name, lease], "present");
  await eventually(() => expect(body.log("present")).toEqual(["asserted"]));
  await body.call("flush", scope);
  return body;
}

// workerd evicts an object after 10 s without an event. The wait for one object's alarm is the other's time to hibernate.
test("an object hibernates and loses nothing, whether a frame wakes it or the alarm for a dead body's lease", async () => {
  const { folder } = project();
  const [byFrame, byAlarm] = await Promise.all([countingHub(), countingHub()]);
  const [ada, bob, cyd] = await Promise.all([
    present(folder, "ada", byFrame, "4s"),
    present(folder, "bob", byFrame, "4s"),
    present(folder, "cyd", byAlarm, "13s"),
  ]);
  await bob.call("spawn", "observer", "done", "done");
  await bob.call("spawn", "taker", "1d", "taker");
  await ada.call("out", ["job", "before"], scope);
  await eventually(() => expect(bob.log("done")).toEqual(["added before"]));
  await Promise.all([ada, bob].map((body) => body.call("flush", scope)));
  const late = await dial(byFrame);
  const staleHello = late.hello();
  for (const { lines } of [ada, bob]) lines[scope].socketCount = 0;

  await cyd.kill();
  await eventually(() =>
    expect(byAlarm.events()).toEqual([
      { event: "constructed", sockets: 0, live: 0 },
      { event: "constructed", sockets: 0, live: 1 },
      { event: "rung", sockets: 0, live: 0 },
    ]),
  );

  expect(byFrame.events()).toHaveLength(1);
  await ada.call("out", ["job", "after"], scope);
  await eventually(() => expect(bob.log("done")).toEqual(["added before", "added after"]));
  expect(byFrame.events().slice(1)).toEqual([{ event: "constructed", sockets: 3, live: 3 }]);
  expect(bob.log("taker")).toEqual(["before", "after"]);
  // Pings renewed the leases with the object asleep, so nothing was published again; and the sockets are the same.
  expect([ada, bob].map((body) => body.count("cursor_tuples WHERE kind = 'up'"))).toEqual([1, 1]);
  const reader = await admitted(byFrame);
  await reader.send({ asks: [askFor(1, "query", ["up", any], { limit: [9, 9999] })] });
  expect(reader.news("listed").map(({ ageMs, leaseMs }) => ageMs > leaseMs)).toEqual([true, true]);
  expect([ada, bob].map(({ lines }) => lines[scope].socketCount)).toEqual([0, 0]);

  // A hello that answers the challenge of the object's earlier life is no offence.
  await eventually(() => expect(late.frames).toHaveLength(2));
  late.say(staleHello);
  late.say(late.hello());
  await late.frame("welcome");
});
