// The HTTP API. Options go to the machine as they came, so it alone knows them and checks them.

import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { Hono } from "hono";
import { sessionOf } from "../../machine/machine.ts";
import type { Handle, ListFilter, Machine, TupleInput } from "../../machine/types.ts";
import { invalid, readCount, readName } from "../../machine/validate.ts";
import { type Duration, parseDuration } from "../../values/duration.ts";
import { CursorsError } from "../../values/errors.ts";
import { streamEvents } from "./event-stream.ts";
import type { ServerSettings } from "./options.ts";
import { awaitOutcome } from "./outcome.ts";
import { json } from "./replies.ts";
import { type Environment, type Exchange, readFields, readQuery } from "./requests.ts";
import type { Traffic } from "./traffic.ts";

const DEFAULT_WAIT_MS = 30_000;
const LONGEST_WAIT_MS = 3_600_000;
const DEFAULT_PAGE = 100;
const LARGEST_PAGE = 10_000;

type Page = { limit?: number };
type Following = { after?: number; family?: boolean };

function readWaitMs(exchange: Exchange, defaultMs: number): number {
  const waitMs = parseDuration(readQuery<{ wait?: Duration }>(exchange, { wait: "number" }).wait ?? defaultMs, "wait");
  if (waitMs > LONGEST_WAIT_MS) throw invalid("wait must be 1h at most; ask again when it is over");
  return waitMs;
}

function paged<Options extends Page>(options: Options): Options {
  const limit = readCount(options.limit ?? DEFAULT_PAGE, "limit", 1);
  if (limit > LARGEST_PAGE) throw invalid(`limit must be ${LARGEST_PAGE} at most`);
  return { ...options, limit };
}

export function createApi(machine: Machine, traffic: Traffic, settings: ServerSettings): Hono<Environment> {
  const session = sessionOf(machine);
  const { requestBytes, onError } = settings;

  async function handleOf({ req }: Exchange): Promise<Handle> {
    const id = req.param("id") as string;
    const handle = await machine.get(id);
    if (handle !== undefined) return handle;
    throw new CursorsError("CONTINUATION_NOT_FOUND", `no continuation has the id ${JSON.stringify(id)}`);
  }

  async function answerOutcome({ env }: Exchange, handle: Handle, waitMs: number): Promise<Response> {
    const [outcome, hasEnded] = await awaitOutcome(session, handle, waitMs, traffic.patienceOf(env.outgoing));
    return json(outcome, hasEnded ? 200 : 202);
  }

  async function spawn(exchange: Exchange): Promise<Response> {
    const waitMs = readWaitMs(exchange, 0);
    const { program, args, ...options } = await readFields(exchange, requestBytes, ["program"]);
    const handle = await machine.spawn(readName(program, "program"), args, options);
    return waitMs > 0 ? answerOutcome(exchange, handle, waitMs) : json({ id: handle.id }, 201);
  }

  async function follow(exchange: Exchange): Promise<Response> {
    const { outgoing } = exchange.env;
    const kinds = { after: "number", cursor: "number", states: "flag", family: "flag" } as const;
    const options = readQuery<Following & { cursor?: number; states?: boolean }>(exchange, kinds);
    const resumed = exchange.req.header("last-event-id");
    if (resumed) options.after = readCount(Number(resumed), "Last-Event-ID", 0);
    const signal = traffic.patienceOf(outgoing);
    const events = (await handleOf(exchange)).watch({ ...options, signal });
    await streamEvents(outgoing, events, { signal, clock: session.body.clock, onError });
    return RESPONSE_ALREADY_SENT;
  }

  /** For a path whose options are in its body, where one in the URL would go unheeded. */
  function fieldsOf(exchange: Exchange, ...required: string[]): ReturnType<typeof readFields> {
    readQuery(exchange, {});
    return readFields(exchange, requestBytes, required);
  }

  return new Hono<Environment>()
    .post("/continuations", spawn)
    .get("/continuations", async (exchange) => {
      const kinds = { status: "list", program: "text", limit: "number", after: "text", order: "text" } as const;
      return json(await machine.list(paged(readQuery<Pick<ListFilter, keyof typeof kinds>>(exchange, kinds))));
    })
    .get("/continuations/:id", async (exchange) => {
      readQuery(exchange, {});
      return json(await (await handleOf(exchange)).inspect());
    })
    .get("/continuations/:id/result", async (exchange) =>
      answerOutcome(exchange, await handleOf(exchange), readWaitMs(exchange, DEFAULT_WAIT_MS)),
    )
    .get("/continuations/:id/events", follow)
    .get("/continuations/:id/logs", async (exchange) => {
      const options = readQuery<Following & Page>(exchange, { after: "number", limit: "number", family: "flag" });
      return json(await (await handleOf(exchange)).logs(paged(options)));
    })
    .get("/continuations/:id/history", async (exchange) =>
      json(await (await handleOf(exchange)).history(paged(readQuery<Page>(exchange, { limit: "number" })))),
    )
    .post("/continuations/:id/cancel", async (exchange) => {
      const options = await fieldsOf(exchange);
      return json({ cancelled: await (await handleOf(exchange)).cancel(options) });
    })
    .post("/tuples", async (exchange) => {
      const { tuple, ...options } = await fieldsOf(exchange, "tuple");
      return json({ published: await machine.space.out(tuple as TupleInput, options) });
    })
    .post("/mail", async (exchange) => {
      const { address, value, ...options } = await fieldsOf(exchange, "address", "value");
      return json({ sent: await machine.mailbox(address as string).send(value, options) });
    });
}
