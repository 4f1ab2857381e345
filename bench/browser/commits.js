// A Worker that times the same SQL, with every commit synced, on one file system of the official SQLite or of wa-sqlite.

const WAL = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;";
const DURATION_MS = 1500;

/** Each of these gives a function that runs SQL and resolves to its last value. */
async function openOfficial(name) {
  const sqlite = await (await import("/cursor-machine/sqlite.js")).default();
  if (name === "opfs-sahpool") await sqlite.installOpfsSAHPoolVfs();
  const database = name === "memory" ? new sqlite.oo1.DB() : new sqlite.oo1.DB("/commits.db", "c", name);
  database.exec(WAL);
  return async (sql) => database.exec(sql, { rowMode: 0, returnValue: "resultRows" }).at(-1);
}

async function openReference(name) {
  const module = await (await import("/wa-sqlite/dist/wa-sqlite.mjs")).default();
  const sqlite = (await import("/wa-sqlite/src/sqlite-api.js")).Factory(module);
  const FileSystem = (await import(`/wa-sqlite/src/examples/${name}.js`))[name];
  sqlite.vfs_register(await FileSystem.create(name, module), true);
  const database = await sqlite.open_v2("commits.db");
  // The others keep a log of their own, or do not support SQLite's.
  if (name === "AccessHandlePoolVFS") await sqlite.exec(database, WAL);
  return async (sql) => {
    let last;
    await sqlite.exec(database, sql, ([value]) => {
      last = value;
    });
    return last;
  };
}

async function commitsPerSecond(run, rows) {
  const before = await run("SELECT count(*) FROM items");
  const startMs = performance.now();
  let commits = 0;
  for (; performance.now() - startMs < DURATION_MS; commits++) {
    await run(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${rows})
      INSERT INTO items (content) SELECT zeroblob(200) FROM n`);
  }
  const tookMs = performance.now() - startMs;
  if ((await run("SELECT count(*) FROM items")) !== before + commits * rows) throw new Error("rows were lost");
  return (1000 * commits) / tookMs;
}

try {
  const name = new URL(location.href).searchParams.get("name");
  const run = await (name.endsWith("VFS") ? openReference(name) : openOfficial(name));
  await run("PRAGMA synchronous = FULL; CREATE TABLE items (key INTEGER PRIMARY KEY, content BLOB)");
  postMessage({ small: await commitsPerSecond(run, 1), large: await commitsPerSecond(run, 256) });
} catch (error) {
  postMessage(error.stack);
}
