// What every HTTP request passes through, in order.

import { Hono } from "hono";
import { sessionOf } from "../../machine/machine.ts";
import type { Machine } from "../../machine/types.ts";
import { RPC_PATH } from "../../rpc/socket.ts";
import { CursorsError } from "../../values/errors.ts";
import type * as Tracing from "../tracing/for-server.ts";
import { createApi } from "./api.ts";
import type { Guard } from "./guard.ts";
import { watchHealth } from "./health.ts";
import type { ServerSettings } from "./options.ts";
import { PROMETHEUS_TYPE, printMetrics } from "./prometheus.ts";
import { draining, errorReply, json, PLAIN_DATA, responseOf } from "./replies.ts";
import type { Environment, Exchange } from "./requests.ts";
import type { RpcClients } from "./rpc-clients.ts";
import type { Traffic } from "./traffic.ts";

const PREFLIGHT = {
  "access-control-allow-methods": "GET, POST",
  "access-control-allow-headers": "authorization, content-type, last-event-id, traceparent, tracestate",
  "access-control-max-age": "600",
};

export interface Parts {
  machine: Machine;
  settings: ServerSettings;
  guard: Guard;
  traffic: Traffic;
  clients: RpcClients;
  tracing: typeof Tracing | undefined;
}

export function createApp({ machine, settings, guard, traffic, clients, tracing }: Parts): Hono<Environment> {
  const presentFault = watchHealth(sessionOf(machine), settings.onError);
  const app = new Hono<Environment>();
  app.onError((error) => responseOf(errorReply(error, settings.onError)));
  app.notFound((exchange) => refuseRoute(app, exchange));

  app.use(async ({ env: { incoming, outgoing } }, next) => {
    traffic.add(outgoing);
    guard.requireKnownSite(incoming);
    // Set here, it also reaches errors and streams.
    if (incoming.headers.origin) outgoing.setHeader("access-control-allow-origin", incoming.headers.origin);
    return incoming.method === "OPTIONS" ? new Response(null, { status: 204, headers: PREFLIGHT }) : next();
  });
  app.get("/health", () => {
    const code = presentFault();
    const status = traffic.isDraining ? "draining" : code === undefined ? "ok" : "failing";
    return json({ status, code }, status === "ok" ? 200 : 503);
  });

  app.use(({ env: { incoming } }, next) => {
    guard.requireToken(incoming);
    if (traffic.isDraining) throw draining();
    return tracing === undefined ? next() : tracing.continueFrom(incoming.headers, next);
  });
  app.get("/metrics", async () => {
    const text = printMetrics(await machine.metrics(), traffic, clients.count);
    return new Response(text, { headers: { "content-type": PROMETHEUS_TYPE, ...PLAIN_DATA } });
  });
  app.get(RPC_PATH, () => {
    throw new CursorsError("UPGRADE_REQUIRED", `${RPC_PATH} is a WebSocket; cursor-machine/client speaks to it`);
  });
  return app.route("/api", createApi(machine, traffic, settings));
}

function refuseRoute(app: Hono<Environment>, { req: { method, path }, env }: Exchange): never {
  const routesFor = (each: string): number => app.router.match(each, path)[0].length;
  // Only what all requests pass through matches OPTIONS.
  const allowed = ["GET", "POST"].filter((each) => routesFor(each) > routesFor("OPTIONS")).join(", ");
  if (allowed === "") throw new CursorsError("NOT_FOUND", `there is nothing at ${JSON.stringify(path)}`);
  env.outgoing.setHeader("allow", allowed);
  throw new CursorsError("METHOD_NOT_ALLOWED", `${JSON.stringify(path)} takes ${allowed}, not ${method}`);
}
