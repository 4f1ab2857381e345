import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { any } from "../../src/index.ts";
import { FRAME_BYTES, RECORD_BYTES } from "../../src/sync/limits.ts";
import { chainOf } from "../../src/sync/seals.ts";
import { decodeValue, encodePlain, encodeValue } from "../../src/values/encoding.ts";
import { statusOf } from "../machine/harness.ts";
import { eventually, member, scope, testHub, tuplesOf } from "./harness.ts";
import { admitted, askFor, identity, rowsOf, tampering } from "./raw.ts";

const bytes = (...values) => new Uint8Array(values);
const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);

describe("a hub ends the line, and changes nothing, for", () => {
  /** Each batch begins with a sound record, which must not be applied either. */
  const among = (make, signing) => (raw, theirs) => ({
    batch: raw.batch([raw.publish(["sound"]), make(raw, theirs)], signing),
  });
  const published = (more) => among((raw) => raw.publish(["bad"], more));
  const altered = (alter) => (raw) => ({ batch: { ...raw.batch([raw.publish(["sound"])]), ...alter(raw) } });

  test.each([
    ["a batch that another key signed", "FORGED", among((raw) => raw.publish([1]), { signer: identity() })],
    ["a batch signed for another scope", "FORGED", among((raw) => raw.publish([1]), { signedScope: "other" })],
    [
      "a record changed after signing",
      "FORGED",
      altered((raw) => ({ records: [encodePlain(raw.publish(["changed"]))] })),
    ],
    ["a batch moved in its chain", "FORGED", altered(() => ({ first: 9 }))],
    ["another body's batch, replayed", "FORGED", (_, { batch }) => ({ batch })],
    ["a record under another body's name", "FORGED", published({ name: identity().name() })],
    ["another body as publisher", "FORGED", published({ publisher: identity().id })],
    ["a retraction of another's tuple", "FORGED", among((_, { name }) => ({ type: "retract", name }))],
    ["a lease for another's tuple", "FORGED", among((_, { name }) => ({ type: "lease", name, leaseMs: 1 }))],
    ["a cancel of another's exec", "FORGED", among((_, { name }) => ({ type: "cancel", job: name }))],
    ["a batch after a gap", "OUT_OF_ORDER", (raw) => ({ batch: [1, 2].map((n) => raw.batch([raw.publish([n])]))[1] })],
    [
      "a batch of another chain",
      "OUT_OF_ORDER",
      (raw) => ({
        batch: Object.assign(raw, { chain: { sequence: 0, head: new Uint8Array(32).fill(1) } }).batch([
          raw.publish([1]),
        ]),
      }),
    ],
    ["a record that is no CBOR", "MALFORMED", among(() => bytes(0xff))],
    ["a record of no known type", "MALFORMED", among(() => ({ type: "constructor" }))],
    ["content that is no tuple", "MALFORMED", published({ content: encodeValue([1, {}]) })],
    ["content with bytes left over", "MALFORMED", published({ content: bytes(...encodeValue([[1], {}]), 0) })],
    ["a tuple nested too deep", "MALFORMED", published({ content: encodeValue([nested(500), {}]) })],
    ["content nested deeper than the stack", "MALFORMED", published({ content: new Uint8Array(200_000).fill(0x81) })],
    ["mail with no address", "MALFORMED", published({ sort: "mail" })],
    ["an assertion with no lease", "MALFORMED", published({ sort: "assertion" })],
    [
      "a lease that no time can be added to",
      "MALFORMED",
      published({ sort: "assertion", leaseMs: Number.MAX_SAFE_INTEGER }),
    ],
    ["half a message", "MALFORMED", among((raw) => ({ type: "place", job: raw.name(), abi: "any", needs: [] }))],
    [
      "an ask with no shape",
      "MALFORMED",
      (raw) => ({ batch: raw.batch([raw.publish([1])]), asks: [{ id: 1, mode: "take", shape: "[", constants: "" }] }),
    ],
    ["a frame after a gap", "MALFORMED", (raw) => ({ number: 2, batch: raw.batch([raw.publish([1])]) })],
    ["a frame with a field of the wrong type", "MALFORMED", () => ({ unasks: "all" })],
  ])("%s", async (_, code, partsOf) => {
    const hub = await testHub();
    const victim = await admitted(hub);
    const record = victim.publish(["theirs"]);
    const batch = victim.batch([record]);
    await victim.send({ batch });
    const before = await rowsOf(hub);
    const raw = await admitted(hub);
    raw.post(partsOf(raw, { name: record.name, batch }));
    expect([await raw.refusal(), await rowsOf(hub)]).toEqual([code, before]);
  });

  test("a frame that is too large", async () => {
    const hub = await testHub();
    await admitted(hub);
    const before = await rowsOf(hub);
    const raw = await admitted(hub);
    const closed = new Promise((resolve) => raw.socket.on("close", resolve));
    raw.post({ batch: raw.batch([raw.publish(["sound"])]), padding: new Uint8Array(FRAME_BYTES) });
    expect([await closed, await rowsOf(hub)]).toEqual([1009, before]);
  });
});

test("a batch that comes again gets its earlier receipt, on this connection or the next, and changes nothing", async () => {
  const hub = await testHub();
  const raw = await admitted(hub);
  const batch = raw.batch([
    raw.publish(["job"], { id: "once" }),
    raw.publish(["job"], { id: "once" }),
    raw.publish(["x".repeat(RECORD_BYTES)]),
  ]);
  const { refusals } = await raw.send({ batch });
  expect(refusals).toMatchObject([
    { sequence: 2, code: "DUPLICATE" },
    { sequence: 3, code: "LIMIT_EXCEEDED" },
  ]);
  expect((await raw.send({ batch })).refusals).toEqual(refusals);
  const before = await rowsOf(hub);
  const again = await admitted(hub, { me: raw.me });
  expect([again.welcome.refusals, (await again.send({ batch })).refusals]).toEqual([refusals, refusals]);
  expect([before.entries.length, await rowsOf(hub)]).toEqual([1, before]);
});

test("only its holder ends a reservation, and only the one that it names", async () => {
  const hub = await testHub();
  const [holder, other] = [await admitted(hub), await admitted(hub)];
  const { name, ...record } = other.publish(["job"]);
  await other.write({ name, ...record });
  await holder.send({ asks: [askFor(1, "take", ["job"])] });
  const [{ turn }] = holder.news("granted");
  for (const type of ["taken", "release"]) {
    await other.write({ type, name, turn });
    await holder.write({ type, name, turn: turn + 1 });
  }
  expect((await rowsOf(hub)).entries).toMatchObject([{ status: "reserved", turn }]);
});

test("no sound record, however odd, stops the hub or a body that reads it", async () => {
  const hub = await testHub({ limits: { journalLength: 8 } });
  const [ada, raw] = [await member(hub), await admitted(hub)];
  const observing = await ada.run(
    `for _, match in cursors.observe(cursors.any, { scope = "party" }) do local _ = match.lease_until end`,
  );
  const most = Number.MAX_SAFE_INTEGER;
  const time = fc.constantFrom(-most, 0, 1_700_000_060_000, most);
  const leaf = fc.constantFrom(
    0,
    1.5,
    2 ** 60,
    -(2n ** 63n),
    Number.NaN,
    Number.POSITIVE_INFINITY,
    -0,
    "",
    "\0",
    null,
    true,
    bytes(255),
    bytes(97),
    [],
    {},
  );
  const key = fc.constantFrom("__proto__", "constructor", "toJSON", "0", "");
  const tuple = fc.oneof(fc.array(leaf), fc.dictionary(key, leaf, { noNullPrototype: true }));
  const terms = fc.oneof(
    fc.record({ sort: fc.constant("assertion"), leaseMs: fc.constantFrom(0, 1, 3e13) }),
    fc.record({ sort: fc.constantFrom("tuple", "assertion"), expiresAt: time }),
  );
  const odd = fc.record({
    tuple,
    terms,
    at: time,
    now: time,
    cause: fc.constant(["x".repeat(3000), most]),
    grant: fc.string(),
  });
  for (const [index, { tuple, terms, now, ...more }] of fc.sample(odd, { seed: 1, numRuns: 200 }).entries()) {
    const record = raw.publish(tuple, { ...terms, ...more, replyTo: "none", id: `${index % 190}` });
    await raw.send({ now, batch: raw.batch([record]) });
    if (index % 2 === 0) await raw.write({ type: "retract", name: record.name });
  }
  // Minus zero, which our own encoder never writes.
  const zero = raw.publish([], { content: bytes(0x82, 0x81, 0xf9, 0x80, 0x00, 0xa0) });
  await raw.write(zero, { type: "retract", name: zero.name });
  const seen = await ada.space.query(any, { scope });
  expect(seen.length).toBeGreaterThan(20);
  expect(ada.view()).toHaveLength(seen.length);
  await ada.cut();
  await ada.advance(60_000);
  await ada.mend();
  await eventually(async () => expect(await statusOf(observing)).toBe("awaiting"));
  expect([ada.line.socketCount, (await ada.machine.verify()).faults]).toEqual([3, []]);
  const { terms: indexed, entries } = await rowsOf(hub);
  const live = entries.filter(({ status }) => status === "live").map(({ key }) => key);
  expect(indexed.filter(({ entry }) => !live.includes(entry))).toEqual([]);
});

describe("a body stores nothing, and drops the hub, that sends", () => {
  const changed = (item) => encodePlain({ ...decodeValue(item.record), content: encodeValue([["job", 666], {}]) });
  const reseal = (frame, item, record) => {
    const [seal] = frame.seals;
    Object.assign(seal, { digests: chainOf(new Uint8Array(32), [record]) });
    Object.assign(item, { record, position: 0 });
    return seal;
  };
  const own = (tuple, more) => (forger) => encodePlain(forger.publish(tuple, more));
  const signedInstead = (recordOf, signing) => (frame, item, forger) => {
    const record = recordOf(forger, item);
    const { signature } = forger.batch([record], signing);
    Object.assign(reseal(frame, item, record), { body: forger.id, first: 1, signature });
  };

  test.each([
    ["a record that was changed", (_, item) => Object.assign(item, { record: changed(item) })],
    ["a changed record under a seal made to fit", (frame, item) => reseal(frame, item, changed(item))],
    ["a record with no seal", (frame) => frame.seals.pop()],
    ["a record beyond its seal", (_, item) => Object.assign(item, { position: 7 })],
    ["a seal in another body's name", (frame) => Object.assign(frame.seals[0], { body: identity().id })],
    ["a record that it signed itself in the name of the sender", signedInstead((_, item) => changed(item))],
    ["a true record of another scope", signedInstead(own(["job", 666]), { signedScope: "other" })],
    ["a true record that does not match", signedInstead(own(["other", 666]))],
    ["an assertion as if it could be taken", signedInstead(own(["job", 666], { sort: "assertion", leaseMs: 1000 }))],
  ])("%s", async (_, forge) => {
    const hub = await testHub();
    const [bob, sender, forger] = [await member(hub), await admitted(hub), await admitted(hub)];
    await sender.write(sender.publish(["job", 1]));
    const honest = bob.line.down;
    bob.line.down = tampering((frame) => {
      const item = frame.news?.find(({ type }) => type === "granted");
      if (item !== undefined) forge(frame, item, forger);
    });
    const taking = bob.space.take(["job", any], { scope });
    await eventually(async () =>
      expect(await bob.connection.status()).toMatchObject({ state: "offline", problem: { code: "FORGED" } }),
    );
    expect(bob.query("SELECT key FROM cursor_tuples UNION ALL SELECT key FROM seals")).toEqual([]);
    bob.line.down = honest;
    await bob.mend();
    expect(tuplesOf([await taking])).toEqual([["job", 1]]);
  });
});
