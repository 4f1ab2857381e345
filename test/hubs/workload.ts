// Three bodies that keep one scope busy in every way, and the audit of what they did.

import { manageScope } from "cursor-machine/hub";
import { expect } from "vitest";
import { project } from "../support/command.ts";
import { attemptsIn, eventually, launchBody } from "./bodies.ts";
import { launchHub, TOKEN } from "./hubs.ts";

export const scope = "party";
const NAMES = ["ada", "bob", "cyd"];
const HERE = `local here, capture = { scope = "${scope}" }, cursors.capture`;

/** A line is printed by the step that consumes what it names, so the logs say what was consumed, and how often. */
export const PROGRAMS = {
  producer: `${HERE}
    local name, neighbour = table.unpack((...))
    local made = cursors.assert({ "made", name, 0 }, { scope = "${scope}", lease = "1s" })
    local count = 0
    while not cursors.take({ "stop", "producer" }, { timeout = "30ms" }) do
      count = count + 1
      cursors.out({ "job", name .. count }, { scope = "${scope}", ttl = "30m" })
      cursors.mailbox(neighbour, here):send(count, { ttl = "30m" })
      cursors.replace(made, { "made", name, count })
      print(count)
      -- It keeps pace with the takers, but goes on slowly without them.
      cursors.interest({ "done", name .. count }, { scope = "${scope}", timeout = "200ms" })
    end
    print("stopped")
    cursors.sleep("1d")`,
  taker: `${HERE}
    while true do
      local job = cursors.take({ "job", capture("id") }, { scope = "${scope}", timeout = ... })
      if job then
        print(job.id)
        cursors.out({ "done", cursors.effect("work", job.id) }, here)
      end
    end`,
  reader: `${HERE}
    while true do print((cursors.mailbox(..., here):receive())) end`,
  observer: `${HERE}
    for change, match in cursors.observe(... == "done" and { "done", cursors.any } or { ..., cursors.any, cursors.any }, here) do
      print(change .. " " .. table.concat(match.tuple, " ", 2))
    end`,
  placer: `--! needs:
    local hangsOn = ...
    local block = 0
    repeat
      block = block + 1
      print(cursors.join(cursors.exec(function()
        local first = cursors.effect("nvme", { block = block, turn = 1 })
        cursors.out({ "read", block }, { scope = "${scope}" })
        return first + cursors.effect("nvme", { block = block, turn = 2, hangsOn = hangsOn })
      end, { needs = { "nvme" } })))
    until cursors.take({ "stop", "placer" }, { timeout = "100ms" })
    return block`,
};

const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);
const isNumber = (line) => /^\d+$/.test(line);

/** What an observer has been left believing. It must never be told of one thing twice running. */
function believed(log) {
  const present = new Set();
  for (const line of log) {
    const [, change, tuple] = /^(\w+) (.*)$/.exec(line);
    if (present.has(tuple) !== (change === "removed")) expect.unreachable(`"${line}" twice running`);
    if (!present.delete(tuple)) present.add(tuple);
  }
  return [...present].sort();
}

/** Ada places execs, which Bob and Cyd offer to run. `hangsOn` names a body on which an exec never ends. */
export async function startWorkload(kind, { skews = [0, 0, 0], limits, hangsOn = "nobody" } = {}) {
  const { folder } = project();
  const hub = await launchHub(kind, { limits });
  const bodies = await Promise.all(
    NAMES.map((name, index) =>
      launchBody(
        folder,
        name,
        { [scope]: hub },
        { programs: PROGRAMS, skewMs: skews[index], offer: index > 0 ? ["nvme"] : undefined },
      ),
    ),
  );
  const [ada] = bodies;
  for (const [index, { name, call }] of bodies.entries()) {
    await Promise.all([
      call("spawn", "observer", "made", "made"),
      call("spawn", "observer", "done", "done"),
      call("spawn", "reader", name, "reader"),
      call("spawn", "taker", "1d", "patient"),
      // Its waits end while grants are on their way.
      call("spawn", "taker", "100ms", "hasty"),
      call("spawn", "producer", [name, NAMES[(index + 1) % NAMES.length]], "producer"),
    ]);
  }
  await ada.call("spawn", "placer", hangsOn, "placer");

  const madeBy = (body) => body.log("producer").filter(isNumber).length;
  const takenBy = (body) => [...body.log("patient"), ...body.log("hasty")];
  async function rise(measure, by) {
    const before = measure();
    await eventually(() => expect(measure()).toBeGreaterThanOrEqual(before + by));
  }

  async function audit() {
    await ada.call("out", ["stop", "placer"]);
    await Promise.all(bodies.map((body) => body.call("out", ["stop", "producer"])));
    for (const body of bodies) await eventually(() => expect(body.log("producer").at(-1)).toBe("stopped"));
    const jobs = bodies.flatMap((body) => upTo(madeBy(body)).map((count) => body.name + count)).sort();
    const made = bodies.map((body) => `${body.name} ${madeBy(body)}`);
    await eventually(() => expect(bodies.flatMap(takenBy).length).toBeGreaterThanOrEqual(jobs.length));
    expect(bodies.flatMap(takenBy).sort(), "each job is taken once").toEqual(jobs);
    for (const [index, body] of bodies.entries()) {
      const mail = upTo(madeBy(bodies.at(index - 1))).map(String);
      await eventually(() => {
        expect(body.log("reader"), "mail comes once, in order").toEqual(mail);
        expect([body.view("done", scope), body.view("made", scope), body.view("job", scope)]).toEqual([jobs, made, []]);
        expect([believed(body.log("done")), believed(body.log("made"))]).toEqual([jobs, made]);
      });
    }

    await eventually(() => expect(ada.count("continuations WHERE id = 'placer' AND status = 'done'")).toBe(1));
    const blocks = upTo(await ada.call("result", "placer"));
    expect(ada.log("placer")).toEqual(blocks.map((block) => String(4 * block)));
    for (const block of blocks) expect(await ada.call("query", ["read", block], scope)).toEqual([["read", block]]);

    const attempts = attemptsIn(folder);
    const distinct = (part) => new Set(attempts.map((attempt) => JSON.stringify(part(attempt)))).size;
    const counts = [({ id }) => id, ({ payload }) => payload, ({ id, payload }) => [id, payload]].map(distinct);
    expect(counts, "each effect has one id, however often it is tried").toEqual(
      Array(3).fill(jobs.length + 2 * blocks.length),
    );
    const receipts = (body, name) =>
      body.count(`receipts r JOIN effects e ON e.key = r.effect WHERE e.name = '${name}'`);
    expect(bodies.map((body) => receipts(body, "work"))).toEqual(bodies.map((body) => takenBy(body).length));
    expect(receipts(ada, "nvme")).toBe(2 * blocks.length);

    for (const body of bodies) {
      await body.call("flush", scope);
      expect((await body.call("verify")).faults).toEqual([]);
      const left = [
        "placements",
        "guests",
        "cursor_tuples WHERE status = 'reserved'",
        "continuations WHERE status = 'failed'",
      ];
      await eventually(() => expect(left.map(body.count)).toEqual([0, 0, 0, 0]));
    }
    await eventually(async () => expect((await manageScope(hub.url, { scope, token: TOKEN })).holders).toEqual([]));
    expect(hub.errors()).toEqual([]);
  }

  return {
    hub,
    bodies,
    lines: bodies.map(({ lines }) => lines[scope]),
    attempts: () => attemptsIn(folder),
    /** Waits until a body has made some more jobs, which it does whether or not it is connected. */
    made: (body, count = 2) => rise(() => madeBy(body), count),
    /** Waits until every body has had more mail through the hub. */
    flowing: (count = 2) => Promise.all(bodies.map((body) => rise(() => body.log("reader").length, count))),
    audit,
  };
}
