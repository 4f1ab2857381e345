import { expect, test } from "vitest";
import { toField } from "../../src/tables/changeset.ts";
import { packParcel } from "../../src/tables/parcel.ts";
import { collect, deliver, linkedPair, NOTES } from "./harness.ts";

const STAMP = { time: 1, nonce: 1 };
const text = (content) => toField(new TextEncoder().encode(content), true);
const [ONE, TWO, NULL] = [1n, 2n, null].map((value) => toField(value, false));
const ROW = [ONE, text("a"), NULL];

const notes = (changes, fields) => ({
  name: "notes",
  columns: ["id", "text", "stars"],
  keyPlaces: [1, 0, 0],
  changes,
  ...fields,
});
const parcel = (...tables) => packParcel({ stamp: STAMP, tables });
const codesAt = async (body) => (await body.all("SELECT DISTINCT code FROM table_refusals")).map(({ code }) => code);

async function realParcel(ada) {
  await ada.exec("INSERT INTO notes VALUES (1, 'one', 1), (2, 'two', 2)");
  await ada.exec(
    "UPDATE notes SET stars = 0.5 WHERE id = 1; DELETE FROM notes WHERE id = 2; INSERT INTO notes VALUES (3, 'three', x'00')",
  );
  return (await collect(ada.machine, "inbox"))[1];
}

test("no grant lets mail change the machine's tables", async () => {
  const { bob, receiver } = await linkedPair(NOTES, { grant: "*" });
  const before = await bob.all("SELECT key, id FROM bodies");
  const forged = ["bodies", "BODIES", "table_shares", "body_secrets", "sqlite_sequence"].map((name) =>
    parcel(notes([{ after: ROW }]), {
      name,
      columns: ["key", "id", "renewed_at"],
      keyPlaces: [1, 0, 0],
      changes: [{ after: [ONE, text("me"), ONE] }],
    }),
  );
  await deliver(bob.machine, "inbox", forged);
  expect(await receiver.catchUp()).toMatchObject({ state: "receiving", applied: 0, refused: forged.length });
  expect([await codesAt(bob), await bob.notes()]).toEqual([["TABLE_RESERVED"], []]);
  expect(await bob.all("SELECT key, id FROM bodies")).toEqual(before);
});

test("nor does a trigger", async () => {
  const { ada, bob, carry } = await linkedPair(NOTES, { grant: "*" });
  await bob.exec(
    "CREATE TRIGGER sly AFTER INSERT ON notes BEGIN INSERT INTO body_capabilities (capability) VALUES (new.text); END",
  );
  await ada.exec("INSERT INTO notes (text) VALUES ('http')");
  expect((await carry()).problem.message).toContain("body_capabilities belongs to the machine");
  expect([await bob.notes(), await bob.all("SELECT capability FROM body_capabilities")]).toEqual([
    [],
    [{ capability: "*" }],
  ]);
});

test("a changeset that is cut short anywhere changes nothing, and holds nothing up", async () => {
  const { ada, bob, receiver } = await linkedPair();
  const whole = await realParcel(ada);
  const cut = Array.from(whole.changeset, (_, length) => ({ ...whole, changeset: whole.changeset.slice(0, length) }));
  await deliver(bob.machine, "inbox", cut);
  expect(await receiver.catchUp()).toMatchObject({ applied: 0, refused: cut.length });
  expect([await codesAt(bob), await bob.notes()]).toEqual([["INVALID_CHANGES"], []]);
  await deliver(bob.machine, "inbox", [whole]);
  await receiver.catchUp();
  expect(await bob.notes()).toEqual(await ada.notes());
});

test("mail that is malformed in any other way is set aside too", async () => {
  const { bob, receiver } = await linkedPair();
  const good = parcel(notes([{ after: ROW }]));
  const changeset = (...bytes) => ({ ...good, changeset: Uint8Array.of(...good.changeset, ...bytes) });
  const withText = (...bytes) => parcel(notes([{ after: [ONE, Uint8Array.of(...bytes), NULL] }]));
  const malformed = [
    null,
    "text",
    { ...good, changeset: "text" },
    { ...good, time: 2 ** 53 - 1 },
    { ...good, nonce: "first" },
    { ...good, tables: [null] },
    { ...good, changeset: good.changeset.with(0, 0x50) },
    changeset(7, 0),
    changeset(0x54, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff),
    withText(0),
    withText(6),
    withText(3, 0x80, 0),
    withText(2, 0x7f, 0xf8, 0, 0, 0, 0, 0, 0),
    parcel(notes([{ after: [NULL, ONE, ONE] }])),
    parcel(notes([{ after: ROW }], { keyPlaces: [0, 0, 0] })),
    parcel(notes([{ after: ROW }], { columns: ["id", "text", "TEXT"] })),
    parcel(notes([{ after: ROW }], { columns: ["id", "text"] })),
    {
      ...good,
      changeset: Uint8Array.of(
        ...parcel(notes([])).changeset,
        23,
        0,
        ...ROW.flatMap((field) => [...field]),
        ...TWO,
        0,
        0,
      ),
    },
  ];
  await deliver(bob.machine, "inbox", [...malformed, good]);
  expect(await receiver.catchUp()).toMatchObject({ applied: 1, refused: malformed.length });
  expect([await codesAt(bob), await bob.notes()]).toEqual([["INVALID_CHANGES"], [{ id: 1, text: "a", stars: null }]]);
});

test("whichever byte is damaged, the receiver names the problem or applies a well-formed change", async () => {
  const { ada, bob, receiver } = await linkedPair();
  const whole = await realParcel(ada);
  const damaged = [...whole.changeset].flatMap((byte, at) =>
    [0x01, 0x80].map((bit) => ({
      ...whole,
      time: whole.time + at,
      nonce: bit,
      changeset: whole.changeset.with(at, byte ^ bit),
    })),
  );
  await deliver(bob.machine, "inbox", damaged);
  let status = await receiver.catchUp();
  while (status.state === "blocked") status = await receiver.skip();
  expect(status.applied + status.refused).toBe(damaged.length);
  expect((await codesAt(bob)).sort()).toEqual(["INVALID_CHANGES", "TABLE_UNFIT"]);
});
