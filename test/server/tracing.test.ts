import { SpanStatusCode, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { beforeEach, expect, test } from "vitest";
import { traceMachine } from "../../src/hosts/tracing/index.ts";
import { EffectError } from "../../src/index.ts";
import { failureOf, START, start, testBody, turns } from "../machine/harness.ts";
import { testServer } from "./harness.ts";

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
const tracer = trace.getTracer("application");
beforeEach(() => exporter.reset());

/** Each span as its name after those of its ancestors, in the order in which they ended. */
function paths() {
  const spans = exporter.getFinishedSpans();
  function pathOf({ name, parentSpanContext: parent }) {
    const found = spans.find((each) => each.spanContext().spanId === parent?.spanId);
    return parent === undefined ? name : `${found ? pathOf(found) : parent.spanId} > ${name}`;
  }
  return spans.map(pathOf);
}
const spansNamed = (name) => exporter.getFinishedSpans().filter((span) => span.name === name);

const ORDER =
  'cursors.effect("charge") cursors.sleep("3d") return cursors.join(cursors.split(function() cursors.effect("ship") end))';
const effects = { charge: () => tracer.startSpan("gateway").end(), ship() {} };

test("a continuation stays in its caller's trace across a restart, with its children and its handlers' spans", async () => {
  const body = testBody();
  const first = traceMachine(await body.open({ effects }));
  await tracer.startActiveSpan("checkout", async (span) => {
    await start(first, ORDER, null, { id: "order" });
    span.end();
  });
  await turns();
  await first.close();
  await body.advance(3 * 86_400_000);
  await (await traceMachine(await body.open({ effects })).get("order")).result();

  const under = (path) => `checkout > spawn main${path}`;
  expect(paths().sort()).toEqual([
    "checkout",
    ...["", " > effect charge", " > effect charge > gateway", " > effect ship", " > run main", " > run main"].map(
      under,
    ),
  ]);
  expect(new Set(exporter.getFinishedSpans().map((span) => span.spanContext().traceId)).size).toBe(1);
  expect(spansNamed("run main").at(-1)).toMatchObject({
    startTime: [START / 1000, 0],
    duration: [3 * 86_400, 0],
    attributes: { "cursors.continuation.id": "order", "cursors.status": "done" },
  });
});

test("one that began untraced is given one trace, which a restart keeps", async () => {
  const body = testBody();
  const untraced = await body.open({ mode: "manual" });
  await start(untraced, ORDER, null, { id: "order" });
  expect(body.query("SELECT name FROM sqlite_schema WHERE name = 'cursor_traces'")).toEqual([]);
  await untraced.close();
  const first = traceMachine(await body.open({ effects }));
  await turns();
  await first.close();
  await body.advance(3 * 86_400_000);
  await (await traceMachine(await body.open({ effects })).get("order")).result();
  expect(spansNamed("spawn main")).toHaveLength(1);
  expect(paths().filter((path) => path.startsWith("spawn main > "))).toHaveLength(5);
});

test("failed attempts, timeouts, closing, failed programs and refused spawns are errors", async () => {
  const body = testBody();
  function flaky(_, { attempt }) {
    if (attempt === 1) throw new EffectError("busy", { code: "BUSY" });
  }
  const machine = traceMachine(await body.open({ effects: { flaky, stuck: () => new Promise(() => {}) } }));
  const handle = await start(machine, 'cursors.effect("flaky") cursors.effect("stuck", nil, { attempts = 1 })');
  for (const ms of [1000, 600_000]) await body.advance(ms);
  await failureOf(handle.result());
  await failureOf(machine.spawn("nope"));
  await start(machine, 'cursors.effect("stuck")');
  await turns();
  await machine.close({ grace: 0 });
  const errors = exporter.getFinishedSpans().filter(({ status }) => status.code === SpanStatusCode.ERROR);
  expect(errors.map(({ name, attributes }) => [name, attributes["error.type"]])).toEqual([
    ["effect flaky", "BUSY"],
    ["effect stuck", "TIMEOUT"],
    ["run main", "LUA_ERROR"],
    ["spawn nope", "PROGRAM_NOT_FOUND"],
    ["effect stuck", expect.any(String)],
  ]);
  expect(spansNamed("effect flaky").map(({ attributes }) => attributes["cursors.effect.attempt"])).toEqual([1, 2]);
});

test("a server goes on with the trace of a request, and heeds its sampling", async () => {
  const { call } = await testServer({ trace: true });
  for (const flags of ["00", "01"]) {
    const traceparent = `00-${"a".repeat(32)}-${"b".repeat(16)}-${flags}`;
    await call("POST /api/continuations?wait=10s", { program: "echo" }, { traceparent });
  }
  expect(paths().sort()).toEqual([`${"b".repeat(16)} > spawn echo`, `${"b".repeat(16)} > spawn echo > run echo`]);
});
