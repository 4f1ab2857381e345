import { any, capture, openMachine } from "./cursor-machine/index.js";

const input = document.querySelector("input");

function showError(error) {
  document.querySelector("[role=alert]").textContent = error.message;
}

/** Keeps a line on the page for each match, whichever tab started its upload. */
async function show(machine, pattern, describe) {
  const lines = new Map();
  for await (const { change, match, id } of machine.space.observe(pattern)) {
    if (change === "added") {
      lines.set(id, Object.assign(document.createElement("li"), { textContent: describe(match.captures) }));
      document.querySelector("ul").append(lines.get(id));
    } else {
      lines.get(id).remove();
      lines.delete(id);
    }
  }
}

async function main() {
  await navigator.serviceWorker.register("service-worker.js");
  const machine = await openMachine({ path: "uploads", grants: [`http:${location.origin}`] });
  const program = await machine.install(await (await fetch("upload.lua")).text(), { name: "upload" });
  // The network may have come back while no tab was open to hear of it.
  if (navigator.onLine) await machine.retryNow();

  async function upload(file) {
    await machine.spawn(program, { name: file.name, bytes: await file.arrayBuffer(), server: location.origin });
  }
  input.addEventListener("change", () => {
    for (const file of input.files) upload(file).catch(showError);
    input.value = "";
  });
  await navigator.serviceWorker.ready;
  input.disabled = false;

  const [name, sent, size, outcome] = ["name", "sent", "size", "outcome"].map(capture);
  await Promise.all([
    show(machine, ["uploading", any, name, sent, size], (file) => `${file.name}: ${file.sent} of ${file.size} bytes`),
    show(machine, ["finished", name, outcome], (file) => `${file.name}: ${file.outcome}`),
  ]);
}

main().catch(showError);
