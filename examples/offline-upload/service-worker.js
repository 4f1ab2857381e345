// Keeps the page's own files, so that it loads with no network. The uploads need nothing from it.

const LIBRARY = ["index.js", "worker.js", "machine.js", "sqlite.js", "sqlite3.wasm"].map(
  (name) => `cursor-machine/${name}`,
);
const FILES = ["./", "app.js", "common/page.js", "common/style.css", "upload.lua", ...LIBRARY];

addEventListener("install", (event) => event.waitUntil(caches.open("page").then((cache) => cache.addAll(FILES))));
addEventListener("fetch", (event) => {
  if (event.request.method === "GET") event.respondWith(fetch(event.request).catch(() => caches.match(event.request)));
});
