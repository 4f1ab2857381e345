// The program of an executor thread. Its first answer, an empty one, says that it is ready.

import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { type Batch, createServer } from "../../executor/serve.ts";

const port = parentPort as MessagePort;
const serve = createServer(workerData);

port.on("message", (batch: Batch) => {
  const answers = serve(batch);
  port.postMessage(answers, [answers.buffer as ArrayBuffer]);
});
port.postMessage(new Uint8Array());
