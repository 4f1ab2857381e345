import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { connectToServer } from "../../src/hosts/node/client.ts";
import { startServer } from "../../src/hosts/server/index.ts";
import { testBody } from "../machine/harness.ts";

export const PATIENTLY = { interval: 5, timeout: 30_000 };

const PROGRAMS = {
  echo: "return ...",
  fail: "error('no luck')",
  wait: `print("waiting") local go = cursors.take({ "go", cursors.capture("by") }) print("going") return go.by`,
};

/** A server on a test body, whose leak checks then apply. It must report no fault that the test does not take. */
export async function testServer({ programs, ...options } = {}, body = testBody()) {
  const errors = [];
  const server = await startServer({
    path: body.path,
    clock: body.clock,
    port: 0,
    onError: (error) => errors.push(error),
    async prepare(machine) {
      for (const [name, source] of Object.entries({ ...PROGRAMS, ...programs }))
        await machine.install(source, { name });
    },
    ...options,
  });
  onTestFinished(async () => {
    await server.close({ grace: 0 });
    expect(errors).toEqual([]);
  });

  /** Gives the response as soon as its head has come. `fetch` would not send a Host of our choosing. */
  async function open(line, content, headers) {
    const [method, path] = line.split(" ");
    const all = Object.entries({ authorization: `Bearer ${server.token}`, ...headers }).filter(([, value]) => value);
    const sent = request(server.url + path, { method, headers: Object.fromEntries(all), agent: false });
    sent.end(content?.constructor === Object ? JSON.stringify(content) : content);
    const [response] = await once(sent, "response");
    sent.on("error", () => {});
    return response;
  }

  async function call(...given) {
    const response = await open(...given);
    const raw = await text(response);
    const json = response.headers["content-type"] === "application/json" ? JSON.parse(raw) : undefined;
    return { status: response.statusCode, headers: response.headers, raw, json };
  }

  async function connect(own) {
    const client = await connectToServer(server.url, { token: server.token, ...own });
    onTestFinished(() => client.close().catch(() => {}));
    return client;
  }

  async function metric(name) {
    const line = (await call("GET /metrics")).raw.split("\n").find((each) => each.startsWith(`cursors_${name} `));
    return Number(line.split(" ")[1]);
  }

  /** Until the server holds so many requests, beside the one that asks. */
  const untilOpen = (count) => expect.poll(() => metric("http_open_requests"), PATIENTLY).toBe(count + 1);
  return { ...server, body, errors, open, call, connect, metric, untilOpen };
}
