// Usage: capnweb-workloads.js WORKLOAD DATABASE
// Each call of a chain needs the answer to the one before. The server holds every request back, as a network would.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { nodeHttpBatchRpcResponse } from "capnweb";
import { median, sleep, timeMs } from "./measure.js";
import { open, report, serve } from "./workload.js";

const DELAY_MS = 50;
const LENGTHS = [1, 3, 10];
const ROUNDS = 21;

const PIPELINED = `
  local job = ...
  local calls = { { name = "page1", method = "after", args = { 0 } } }
  for number = 2, job.length do
    calls[number] = { name = "page" .. number, method = "after", refs = { ["args[1]"] = "page" .. number - 1 .. ".id" } }
  end
  return cursors.effect("capnweb", { url = job.origin .. "/rpc", calls = calls })["page" .. job.length].id`;

const SEQUENTIAL = `
  local job, id = ..., 0
  for _ = 1, job.length do
    id = cursors.effect("http", { url = job.origin .. "/after", json = id }).json.id
  end
  return id`;

const api = { after: (id) => ({ id: id + 1 }) };

async function chain() {
  let requests = 0;
  const server = createServer(async (request, response) => {
    requests++;
    await sleep(DELAY_MS);
    if (request.url === "/rpc") return nodeHttpBatchRpcResponse(request, response, api);
    response.writeHead(200, { "Content-Type": "application/json" }).end(JSON.stringify(api.after(await json(request))));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  const machine = await open({ grants: [`capnweb:${origin}`, `http:${origin}`] });
  const [pipelined, sequential] = [await machine.install(PIPELINED), await machine.install(SEQUENTIAL)];

  async function timeRun(program, length, roundTrips) {
    requests = 0;
    const ms = await timeMs(async () => {
      assert.equal(await (await machine.spawn(program, { origin, length })).result(), length);
    });
    assert.equal(requests, roundTrips);
    return ms;
  }

  for (const length of LENGTHS) {
    const samples = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      samples[0].push(await timeRun(pipelined, length, 1));
      samples[1].push(await timeRun(sequential, length, length));
    }
    const [pipelinedMs, sequentialMs] = samples.map(median);
    report(
      `of ${length} at ${DELAY_MS} ms of delay, spawn to result: ${pipelinedMs.toFixed(1)} ms as one capnweb effect, ` +
        `${sequentialMs.toFixed(1)} ms as http effects (${(sequentialMs / pipelinedMs).toFixed(1)}x)`,
    );
  }
  server.close();
}

await serve({ chain });
