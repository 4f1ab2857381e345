import { find, showError, showMatches } from "./common/page.js";
import { any, capture, openMachine } from "./cursor-machine/index.js";

const input = find("input");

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
  const show = (pattern, describe) => showMatches(find("ul"), machine.space.observe(pattern), describe);
  await Promise.all([
    show(["uploading", any, name, sent, size], (file) => `${file.name}: ${file.sent} of ${file.size} bytes`),
    show(["finished", name, outcome], (file) => `${file.name}: ${file.outcome}`),
  ]);
}

main().catch(showError);
