// A watch party: three viewers, each a Lua program, follow a leader who vanishes in the middle of the film.
// The body is in memory and its clock is moved by hand, so the evening takes a moment and is the same every time.

import { readFileSync } from "node:fs";
import { capture, openMachine } from "cursor-machine";

const MINUTE = 60_000;
const room = "den";

let now = Date.parse("2030-01-01T20:00Z");
const machine = await openMachine({ path: ":memory:", mode: "manual", clock: () => now });
const program = await machine.install(readFileSync(new URL("watch-party/viewer.lua", import.meta.url)), {
  name: "viewer",
});

const viewers = [];
let lastLine = 0;

/** Lets the programs do all that they can, then shows what they printed and who is in the room. */
async function scene(title) {
  await machine.runFor("1ms");
  console.log(`\n${new Date(now).toISOString().slice(11, 16)}  ${title}`);
  const after = lastLine;
  for (const viewer of viewers) {
    for (const { sequence, message } of await viewer.logs({ after })) {
      console.log(`  ${viewer.id.padEnd(6)} ${message}`);
      lastLine = Math.max(lastLine, sequence);
    }
  }
  const present = await machine.space.query(["presence", room, capture("name")]);
  console.log(`  in the room: ${present.map(({ captures }) => captures.name).join(", ") || "nobody"}`);
}

for (const name of ["laptop", "phone", "tablet"]) {
  viewers.push(await machine.spawn(program, { room, name, lease: "5m", may_lead: true }, { id: name }));
}
await machine.space.out(["remote", room]);
await scene("Three viewers arrive.");

// The TV is outside the machine. What it asserts holds for two minutes, unless it says so again.
const lease = { publisher: "tv", leaseUntil: now + 2 * MINUTE };
const playing = (minute) => ["playback", room, { leader: "tv", state: "playing", minute }];
await machine.space.assert({ tuple: ["presence", room, "tv"], ...lease });
const playback = await machine.space.assert({ tuple: playing(0), ...lease });
await scene("The TV starts the film.");

now += MINUTE;
await playback.replace(playing(1));
await scene("The TV reports its position, and then loses power without a word.");
const { state, line, sourceLine } = await viewers[1].inspect();
console.log(`  the phone has checkpointed ${JSON.stringify(state)}`);
console.log(`  and waits at line ${line}: ${sourceLine.trim()}`);

now += MINUTE;
await scene("The TV's lease runs out.");

now += 2 * MINUTE;
await scene("The film ends.");

const minutes = await Promise.all(viewers.map((viewer) => viewer.result()));
console.log(`\nThe viewers stopped at minutes ${minutes.join(", ")}.`);
await machine.close();
