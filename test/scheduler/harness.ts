import { onTestFinished } from "vitest";
import { Executor } from "../../src/executor/executor.ts";
import { memoryHost } from "../../src/hosts/node/host.ts";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { Outbox } from "../../src/outbox/outbox.ts";
import { Claims } from "../../src/scheduler/claims.ts";
import { commitStep } from "../../src/scheduler/commit.ts";
import { randomToken } from "../../src/scheduler/host.ts";
import { DEFAULT_LIMITS } from "../../src/scheduler/limits.ts";
import { runTask } from "../../src/scheduler/run-task.ts";
import { Worker } from "../../src/scheduler/worker.ts";
import { Grants } from "../../src/store/grants.ts";
import { Programs } from "../../src/store/programs.ts";
import { Store } from "../../src/store/store.ts";

/**
 * A worker on its own connection whose every transition the test takes by hand, so that any interleaving can be
 * written down. Nothing can be proven about its process, so only its lease protects it.
 */
export function handWorker({ path, clock }, capabilities = []) {
  const store = new Store(openDriver(path), path, false);
  const grants = new Grants();
  const outbox = new Outbox(grants, randomToken(memoryHost));
  const now = () => clock.now();
  const body = {
    store,
    programs: new Programs(store),
    grants,
    outbox,
    host: memoryHost,
    clock,
    limits: DEFAULT_LIMITS,
  };
  const executor = new Executor(DEFAULT_LIMITS, now);
  const worker = new Worker(body, capabilities, undefined, () => self.evictions++);

  function write(work) {
    let result = null;
    store.write("synced", now, (transaction) => {
      grants.reload(transaction);
      const key = worker.heartbeat(transaction);
      const take = (attempt) => self.attempts.push(attempt);
      result = work(transaction, { worker: key, onlyId: undefined, room: 100, handles: () => true, take });
    });
    return result;
  }

  const self = {
    body,
    write,
    attempts: [],
    evictions: 0,
    claim(room = 100) {
      const tasks = [];
      write((transaction, taker) => {
        new Claims(transaction, body, taker.worker, room, (task) => tasks.push(task)).claimRunnable(undefined);
      });
      return tasks;
    },
    run: (task) => runTask(body, executor, task),
    commit: (task, result) => write((transaction, taker) => commitStep(transaction, body, taker, task.claim, result)),
    claimEffects: () => write((transaction, taker) => outbox.claimDue(transaction, taker)),
    reconcile: () => write((transaction) => worker.reconcile(transaction)),
  };
  onTestFinished(() => {
    write((transaction) => worker.retire(transaction));
    store.close();
  });
  return self;
}
