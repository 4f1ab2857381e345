// Speaks the protocol to a hub frame by frame, so that a test can say what no body would.

import { generateKeyPairSync, sign } from "node:crypto";
import { expect, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { makeName } from "../../src/dataspace/shared/records.ts";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { readToBody } from "../../src/sync/frames.ts";
import { chainOf, headOf, helloText, sealText } from "../../src/sync/seals.ts";
import { decodeValue, encodePlain, encodeValue } from "../../src/values/encoding.ts";
import { splitPattern } from "../../src/values/shape.ts";
import { START } from "../machine/harness.ts";
import { eventually, scope as SCOPE, TOKEN } from "./harness.ts";

export function identity() {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const id = Buffer.from(publicKey.export({ format: "jwk" }).x, "base64url").toString("hex");
  let names = 0;
  return { id, sign: (text) => sign(null, text, privateKey), name: () => makeName(id, START, ++names) };
}

export function askFor(id, mode, pattern, more) {
  const { shape, constants } = splitPattern(pattern);
  return { id, mode, shape: JSON.stringify(shape), constants, ...more };
}

/** Gives a tap something to do to each frame. `change` alters it in place. */
export const tampering = (change) => (message) => {
  const frame = decodeValue(message);
  change(frame);
  return [encodePlain(frame)];
};

/** Every row of a hub, which is stopped for that and started again. */
export async function rowsOf(hub) {
  await hub.stop();
  const driver = openDriver(hub.path);
  const tables = driver.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'own_token'").all();
  const rows = tables.map(({ name }) => [name.replace(/^\w+?_/, ""), driver.prepare(`SELECT * FROM ${name}`).all()]);
  driver.close();
  await hub.restart();
  return Object.fromEntries(rows);
}

/** A socket that has been challenged. */
export async function dial(hub, { scope = SCOPE, me = identity() } = {}) {
  const socket = new WebSocket(`${hub.url}?scope=${scope}`);
  onTestFinished(() => socket.terminate());
  const frames = [];
  socket.on("message", (data, isBinary) => {
    raw.bytesHeard += data.length;
    if (isBinary) frames.push(readToBody(data));
  });
  socket.on("error", () => {});
  const found = (find) =>
    eventually(() => {
      const thing = find();
      expect(thing, JSON.stringify(frames.at(-1))?.slice(0, 300)).toBeDefined();
      return thing;
    });
  const raw = {
    ...me,
    me,
    socket,
    frames,
    bytesHeard: 0,
    number: 0,
    chain: undefined,
    say: (frame) => socket.send(frame instanceof Uint8Array ? frame : encodePlain(frame)),
    frame: (type) => found(() => frames.findLast((frame) => frame.type === type)),
    news: (type) => frames.flatMap(({ news = [] }) => news).filter((news) => news.type === type),
    refusal: async () => (await raw.frame("refused")).code,
    hello(more) {
      const { nonce } = frames.findLast(({ type }) => type === "challenge");
      const signature = me.sign(helloText(scope, nonce));
      return { type: "hello", body: me.id, token: TOKEN, nonce, sequence: 0, signature, ...more };
    },
    publish: (tuple, more) => ({
      type: "publish",
      name: me.name(),
      sort: "tuple",
      content: encodeValue([tuple, {}]),
      grant: "tuple",
      at: START,
      ...more,
    }),
    /** Signs records as the next in its chain. */
    batch(given, { signer = me, signedScope = scope } = {}) {
      const records = given.map((record) => (record instanceof Uint8Array ? record : encodePlain(record)));
      const { sequence, head: previous } = raw.chain;
      const seal = { first: sequence + 1, digests: chainOf(previous, records) };
      raw.chain = { sequence: sequence + records.length, head: headOf(seal.digests) };
      return { first: seal.first, previous, records, signature: signer.sign(sealText(signedScope, seal)) };
    },
    post: (parts) =>
      raw.say({ type: "send", number: ++raw.number, now: START, sequence: 0, unasks: [], asks: [], ...parts }),
    /** Gives the receipt. */
    send(parts) {
      raw.post(parts);
      const { number } = raw;
      return found(() => raw.news("receipt").find((receipt) => receipt.number === number));
    },
    /** Gives the codes of the records that were refused. */
    write: async (...records) => (await raw.send({ batch: raw.batch(records) })).refusals.map(({ code }) => code),
  };
  await raw.frame("challenge");
  return raw;
}

/** One that has been admitted, and has caught up. A null token is none. */
export async function admitted(hub, { token = TOKEN, ...options } = {}) {
  const raw = await dial(hub, options);
  raw.say(raw.hello({ token: token ?? undefined }));
  raw.welcome = await raw.frame("welcome");
  raw.chain = raw.welcome;
  raw.say({ type: "resume", mark: raw.welcome.marks[1], isGapless: false, observes: [], placed: [] });
  await raw.frame("news");
  return raw;
}
