import { find, keepLooking, request, showConnection, showError, showMatches } from "./common/page.js";
import { capture, openMachine } from "./cursor-machine/index.js";

const slider = find("[type=range]");
const playButton = find("#play");
const offlineBox = find("[type=checkbox]");

/** The page shows what the Lua program has checkpointed, so after a reload it starts from there. */
async function showFilm(viewer) {
  for await (const { type } of viewer.watch()) {
    const playback = type === "status" && (await viewer.inspect()).state;
    if (!playback) continue;
    const { state, minute } = playback;
    find("#film").style.setProperty("--day", minute / slider.max);
    find("output").textContent = `${state} at minute ${minute}`;
    playButton.value = state === "playing" ? "pause" : "play";
    playButton.textContent = state === "playing" ? "Pause" : "Play";
    if (!slider.matches(":active")) slider.value = minute;
  }
  await viewer.result();
}

async function join(name) {
  const { party, hub, token } = await (await request("invitation")).json();
  const { scope, room } = party;
  // A path is a body, so two tabs with different names share nothing but the hub.
  const machine = await openMachine({ path: `watch-party/${name}` });
  let connection = await machine.connect(hub, { scope, token });
  const program = await machine.install(await (await request("viewer.lua")).text(), { name: "viewer" });
  const viewer = await machine.spawn(program, { ...party, name }, { id: "viewer" });

  // A press that is made offline is sent on the return, unless it is stale by then.
  const remote = machine.mailbox("remote", { scope });
  const press = (button) => remote.send(button, { ttl: "1m" }).catch(showError);
  playButton.onclick = () => press(playButton.value);
  slider.onchange = () => press(slider.valueAsNumber);

  async function switchLine() {
    offlineBox.disabled = true;
    if (offlineBox.checked) await connection.close();
    else connection = await machine.connect(hub, { scope, token });
    offlineBox.disabled = false;
  }
  offlineBox.onchange = () => switchLine().catch(showError);

  find("main").hidden = false;
  const present = machine.space.observe(["presence", room, capture("who")], { scope });
  await Promise.all([
    showFilm(viewer),
    showMatches(find("ul"), present, ({ who }) => (who === name ? `${who} (you)` : who)),
    keepLooking(() => showConnection(connection)),
  ]);
}

const name = new URLSearchParams(location.search).get("name")?.trim();
if (name) join(name).catch(showError);
else find("form").hidden = false;
