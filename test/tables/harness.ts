import { testBody } from "../machine/harness.ts";

export const NOTES = "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT, stars INTEGER)";

/** A body with the application's tables, and a machine on it. */
export async function bodyWith(schema = NOTES, options = {}) {
  const body = testBody();
  const machine = await body.open(options);
  await machine.transaction([{ exec: schema }]);
  const exec = (sql) => machine.transaction([{ exec: sql }]);
  const all = async (sql) => (await machine.transaction([{ all: sql }]))[0];
  return { ...body, machine, exec, all, notes: () => all("SELECT * FROM notes") };
}

/** Takes all the mail that waits at an address. */
export async function collect(machine, address, options = {}) {
  const values = [];
  for (;;) {
    const mail = await machine.mailbox(address, options).receive({ timeout: 0 });
    if (mail === undefined) return values;
    values.push(mail.value);
  }
}

export async function deliver(machine, address, values) {
  await Promise.all(values.map((value) => machine.mailbox(address).send(value)));
}

/** Has `from` share tables with `to`. `carry` does a hub's work, and gives the receiver's status. */
export async function link(from, to, { tables = ["notes"], address = "inbox", grant = "changes" } = {}) {
  await from.machine.tables.share(tables, { to: address });
  if (grant !== null) await to.machine.grant(grant);
  const receiver = await to.machine.tables.receive(address);
  async function carry() {
    await deliver(to.machine, address, await collect(from.machine, address));
    return receiver.catchUp();
  }
  return { receiver, carry };
}

export async function linkedPair(schema = NOTES, options = {}) {
  const [ada, bob] = [await bodyWith(schema), await bodyWith(options.receiverSchema ?? schema)];
  return { ada, bob, ...(await link(ada, bob, options)) };
}
