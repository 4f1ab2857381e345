import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { bodyWith, collect, NOTES } from "./harness.ts";

test("SQLite's own session extension can apply what is sent", async () => {
  const ada = await bodyWith();
  await ada.machine.tables.share("notes", { to: "inbox" });
  await ada.exec(`INSERT INTO notes VALUES (1, 'one', 1), (2, 'two', 2), (3, '${"long ".repeat(5000)}', 0.5)`);
  await ada.exec("UPDATE notes SET stars = NULL WHERE id <> 2; DELETE FROM notes WHERE id = 2");
  const plain = new DatabaseSync(":memory:");
  plain.exec(NOTES);
  const applied = (await collect(ada.machine, "inbox")).map(({ changeset }) => plain.applyChangeset(changeset));
  expect(applied).toEqual([true, true]);
  expect(plain.prepare("SELECT * FROM notes").all()).toEqual(await ada.notes());
  plain.close();
});
