// Restate: one server node, which calls the workflows in this process over HTTP/2.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { createServer } from "node:http2";
import { createRequire } from "node:module";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { increment } from "../durable-workloads.js";
import { poll } from "../measure.js";
import { freePorts, HOST, startServer } from "./servers.js";

/** Its default of 24 is meant for more cores. */
const PARTITIONS = 1;

/** The server calls GitHub as it starts, even with telemetry off. */
function requireOnlyLoopback() {
  const addresses = Object.values(networkInterfaces()).flat();
  if (addresses.some(({ internal }) => !internal)) {
    throw new Error("Restate runs only in a network namespace with nothing but loopback: use `npm run bench:peers`");
  }
}

// `fetch` would take more of the processor, which the server shares.
const agent = new Agent({ keepAlive: true });

async function call(port, path, body) {
  const post = body === undefined ? {} : { method: "POST", headers: { "content-type": "application/json" } };
  const sent = request({ host: HOST, port, path, agent, ...post }).end(JSON.stringify(body));
  const [response] = await once(sent, "response");
  const reply = await text(response);
  if (response.statusCode >= 300) throw new Error(`${path} answered ${response.statusCode}: ${reply}`);
  return reply === "" ? null : JSON.parse(reply);
}

async function startRestate(folder, defer) {
  const [fabric, admin, ingress] = await freePorts(3);
  const listener = (port) => [
    'listen-mode = "tcp"',
    `bind-address = "${HOST}:${port}"`,
    `advertised-host = "${HOST}"`,
    `advertised-address = "http://${HOST}:${port}/"`,
  ];
  const settings = [
    "disable-telemetry = true",
    'log-filter = "error,octocrab=off"',
    `default-num-partitions = ${PARTITIONS}`,
    ...listener(fabric),
    "[admin]",
    ...listener(admin),
    "[ingress]",
    ...listener(ingress),
  ];
  const settingsFile = join(folder, "restate.toml");
  writeFileSync(settingsFile, settings.join("\n"));

  const platform = `${process.platform}-${process.arch}`;
  const program = createRequire(import.meta.url).resolve(`@restatedev/restate-server-${platform}/bin/restate-server`);
  const env = { ...process.env, DO_NOT_TRACK: "1" };
  defer(startServer(program, ["--no-logo", "--config-file", settingsFile], { cwd: folder, env }));
  return { admin, ingress };
}

export async function start({ folder, defer }) {
  requireOnlyLoopback();
  // The SDK reads this as it loads.
  process.env.RESTATE_LOGGING = "ERROR";
  const { createEndpointHandler, workflow } = await import("@restatedev/restate-sdk");
  const awakeables = new Map();

  async function chain(context, { steps, from }) {
    let total = from;
    for (let step = 0; step < steps; step++) total = await context.run(() => increment(total));
    return total;
  }
  async function waiter(context) {
    const { id, promise } = context.awakeable();
    awakeables.set(context.key, id);
    return (await promise) + 1;
  }
  const services = Object.entries({ chain, waiter }).map(([name, run]) => workflow({ name, handlers: { run } }));

  const { admin, ingress } = await startRestate(folder, defer);
  const endpoint = createServer(createEndpointHandler({ services })).listen(0, HOST);
  await once(endpoint, "listening");
  await poll(() => call(admin, "/deployments", { uri: `http://${HOST}:${endpoint.address().port}` }));
  await poll(async () => (await call(ingress, "/restate/health")).services.includes("chain"));

  return {
    chain: (id, steps, from) => call(ingress, `/chain/${id}/run`, { steps, from }),
    async park(id) {
      await call(ingress, `/waiter/${id}/run/send`, {});
      const awakeable = await poll(() => awakeables.get(id));
      return async (number) => {
        await call(ingress, `/restate/awakeables/${awakeable}/resolve`, number);
        return call(ingress, `/restate/workflow/waiter/${id}/attach`);
      };
    },
  };
}
