// Applies the changes that wait in body.db, and takes orders of its own, until it is killed.

import { openMachine } from "cursor-machine";

const machine = await openMachine({ path: "body.db", grants: ["changes:entries"] });
await machine.tables.receive("inbox");
console.log("working");
for (;;) {
  await machine.transaction((transaction) => {
    const id = transaction.run("INSERT INTO orders VALUES (NULL)").lastInsertRowid;
    transaction.out(["order", id]);
    transaction.spawn("main", id);
  });
}
