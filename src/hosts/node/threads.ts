import { availableParallelism } from "node:os";
import type { Threads } from "../../scheduler/host.ts";
import { Pool } from "../../scheduler/pool.ts";
import { createThread } from "./load.ts";
import { locateProgram } from "./locate-program.ts";

const IDLE_MS = 30_000;
/** Less the margin that Node keeps, this is the main thread's stack, so a program overflows on both or on neither. */
const STACK_MIB = 1.15;

export const nodeThreads: Threads = {
  Pool,

  get parallelism(): number {
    return availableParallelism();
  },

  start(settings, { mayRetire, onAnswers, onEnd }) {
    const { file, execArgv } = locateProgram("executor-main");
    const worker = createThread(file, { execArgv, workerData: settings, resourceLimits: { stackSizeMb: STACK_MIB } });
    let error: unknown;
    let isStopping = false;
    let idleTimer: NodeJS.Timeout | undefined;

    async function stop(): Promise<void> {
      isStopping = true;
      clearTimeout(idleTimer);
      await worker.terminate();
    }

    function retire(): void {
      void stop();
      onEnd(undefined);
    }

    worker.on("message", (answers: Uint8Array) => {
      if (isStopping) return;
      worker.unref();
      if (mayRetire) idleTimer = setTimeout(retire, IDLE_MS).unref();
      onAnswers(answers);
    });
    worker.on("error", (thrown) => {
      error = thrown;
    });
    worker.on("exit", (status) => {
      clearTimeout(idleTimer);
      if (!isStopping) onEnd(error ?? new Error(`it exited with the status ${status}`));
    });
    return {
      send(batch): void {
        clearTimeout(idleTimer);
        worker.ref();
        worker.postMessage(batch, [batch.tasks.buffer as ArrayBuffer]);
      },
      stop,
    };
  },
};
