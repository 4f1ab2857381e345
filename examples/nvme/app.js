import { element, find, keepLooking, request, showConnection, showError } from "./common/page.js";
import { openMachine } from "./cursor-machine/index.js";

const SHOWN_NOTES = 5;

function describe({ result, error, waitingFor }) {
  const [unplaced] = waitingFor?.unplaced ?? [];
  if (unplaced !== undefined) return `Waiting: ${unplaced.reason}`;
  return result ?? error?.message ?? "Under way";
}

/** The program's own steps, with those of its exec where they happened. */
async function historyOf(machine, handle) {
  const later = await machine.list({ after: handle.id });
  const child = later.find(({ parent }) => parent === handle.id);
  const away = child === undefined ? [] : await (await machine.get(child.id)).history();
  const home = await handle.history();
  return [...home.slice(0, 2), ...away.slice(1), ...home.slice(2)];
}

function rowOf({ kind, body, effects, at }, nameOf) {
  const step = [kind, ...effects.map(({ name }) => name)].join(" ");
  const cells = [new Date(at).toLocaleTimeString(), step, body === undefined ? "this tab" : nameOf(body)];
  return element("tr", ...cells.map((text) => element("td", text)));
}

/** Keeps a card up to date until the program has ended. It is asked, since its reason to wait changes without a step. */
function addCard(machine, handle, nameOf) {
  const card = find("template").content.firstElementChild.cloneNode(true);
  const part = (selector) => card.querySelector(selector);
  find("#notes").prepend(card);

  async function verify() {
    const { signers, faults } = await machine.verify(handle.id);
    const signed = signers.map(({ body, records }) => `${records} records are as ${nameOf(body)} signed them`);
    part("output").dataset.state = faults.length === 0 ? "good" : "bad";
    part("output").textContent = (faults.length === 0 ? signed : faults).join("; ") || "Nothing has come back yet";
  }
  part("button").onclick = () => verify().catch(showError);

  keepLooking(async () => {
    const inspection = await handle.inspect();
    const history = await historyOf(machine, handle);
    part("h2").textContent = inspection.args;
    part("p").textContent = describe(inspection);
    part("p").dataset.state = inspection.status === "done" ? "good" : "waiting";
    part("tbody").replaceChildren(...history.map((entry) => rowOf(entry, nameOf)));
    return ["done", "failed", "cancelled"].includes(inspection.status);
  }).catch(showError);
}

async function main() {
  const { hub, scope, token, server, isThere } = await (await request("invitation")).json();
  const nameOf = (body) => `${body === server ? "the server" : "the body"} ${body.slice(0, 8)}`;
  const machine = await openMachine({ path: "nvme" });
  const connection = await machine.connect(hub, { scope, token });
  const program = await machine.install(await (await request("keep-note.lua")).text(), { name: "keep-note" });

  const stored = await machine.list({ order: "newest" });
  const latest = stored.filter(({ parent }) => parent === null).slice(0, SHOWN_NOTES);
  for (const { id } of latest.reverse()) addCard(machine, await machine.get(id), nameOf);

  const form = find("form");
  form.onsubmit = (event) => {
    event.preventDefault();
    machine.spawn(program, form.note.value).then((handle) => addCard(machine, handle, nameOf), showError);
    form.reset();
  };
  const diskBox = find("[type=checkbox]");
  diskBox.checked = isThere;
  diskBox.onchange = () => request("disk", { method: diskBox.checked ? "PUT" : "DELETE" }).catch(showError);

  find("main").hidden = false;
  await keepLooking(() => showConnection(connection));
}

main().catch(showError);
