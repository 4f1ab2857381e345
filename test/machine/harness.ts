import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { createFileHost } from "../../src/hosts/node/host.ts";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { openMachine } from "../../src/index.ts";
import { startMachine } from "../../src/machine/machine.ts";
import { readSettings } from "../../src/machine/settings.ts";
import { folderWith } from "../support/folder.ts";

export const START = 1_700_000_000_000;

export class ManualClock {
  time = START;
  timers = new Set();

  now() {
    return this.time;
  }

  setTimer(callback, delayMs) {
    const timer = { at: this.time + delayMs, delayMs, callback };
    this.timers.add(timer);
    return () => this.timers.delete(timer);
  }

  advance(ms) {
    this.time += ms;
    for (const timer of [...this.timers]) {
      if (timer.at <= this.time && this.timers.delete(timer)) timer.callback();
    }
  }
}

/** Lets the event loop turn, so that machines do all that they can without time passing. */
export async function turns(count = 12) {
  for (let turn = 0; turn < count; turn++) await new Promise(setImmediate);
}

/** A handler that settles when the test says so. */
export function gate() {
  const calls = [];
  const handler = (payload, context) =>
    new Promise((resolve, reject) => calls.push({ payload, context: { ...context }, resolve, reject }));
  return Object.assign(handler, { calls });
}

export async function start(machine, source, args, options) {
  return machine.spawn(await machine.install(source), args, options);
}

export const statusOf = async (handle) => (await handle.inspect()).status;
export const countersOf = async (machine) => (await machine.metrics()).counters;
export const linesOf = async (handle) => (await handle.logs()).map((entry) => entry.message);
export const failureOf = (promise) =>
  promise.then(
    (value) => expect.unreachable(`expected a rejection, not ${JSON.stringify(value)}`),
    (error) => error,
  );

/** A database file with a clock. When the test ends, its machines are closed and it is checked for leaks. */
export function testBody() {
  const folder = folderWith();
  const path = join(folder, "body.db");
  const clock = new ManualClock();
  const machines = [];

  function query(sql, ...parameters) {
    const driver = openDriver(path);
    try {
      return driver
        .prepare(sql)
        .all(...parameters)
        .map((row) => ({ ...row }));
    } finally {
      driver.close();
    }
  }

  async function keep(opening) {
    machines.push(await opening);
    return machines.at(-1);
  }

  onTestFinished(async () => {
    for (const machine of machines) await machine.close({ grace: 0 });
    expect(clock.timers.size, "timers left").toBe(0);
    const [leaks] = query(`SELECT
      (SELECT count(*) FROM workers) AS workers,
      (SELECT count(*) FROM body_capabilities WHERE worker IS NOT NULL) AS grants,
      (SELECT count(*) FROM continuations WHERE status = 'leased') AS taskLeases,
      (SELECT count(*) FROM effects WHERE status = 'leased') AS effectLeases,
      (SELECT count(*) FROM effects WHERE (status = 'settled') <> (key IN (SELECT effect FROM receipts))) AS oddReceipts,
      (SELECT count(*) FROM continuations c WHERE status = 'awaiting' AND pending <> max(1,
        (SELECT count(*) FROM effects WHERE checkpoint = c.head AND status <> 'settled'))) AS lostWakeUps,
      (SELECT count(*) - count(DISTINCT continuation || ' ' || cursor) FROM checkpoints) AS doubledCursors,
      (SELECT count(*) FROM (SELECT owner FROM cursor_interests UNION ALL SELECT owner FROM assertion_holds) WHERE owner < 0
        OR owner IN (SELECT key FROM continuations WHERE status IN ('done', 'failed', 'cancelled'))) AS orphans,
      (SELECT count(*) FROM cursor_tuples WHERE status = 'reserved' AND key NOT IN
        (SELECT matched FROM cursor_interests WHERE matched IS NOT NULL AND mode <> 'interest')) AS lostReservations,
      (SELECT count(*) FROM cursor_tuples WHERE sort = 'assertion' AND body = 1 AND (status = 'live') <>
        (key IN (SELECT tuple FROM assertion_holds WHERE NOT is_lapsed))) AS miscountedAssertions,
      (SELECT count(*) FROM cursor_tuples WHERE (status = 'live') <> (key IN (SELECT tuple FROM tuple_terms))) AS misindexed,
      (SELECT count(*) FROM observed_changes WHERE interest NOT IN (SELECT key FROM cursor_interests)) AS strayChanges,
      (SELECT count(*) FROM machine_metrics WHERE kind = 'status'
        AND value <> (SELECT count(*) FROM cursor_machine_state WHERE status = name)) AS miscountedStatuses,
      (SELECT count(*) FROM pragma_integrity_check WHERE integrity_check <> 'ok') AS faults`);
    expect(Object.entries(leaks).filter(([, count]) => count !== 0)).toEqual([]);
  });

  return {
    folder,
    path,
    clock,
    query,
    async open(options = {}) {
      if (options.mode === "inspect" && !existsSync(path)) await (await openMachine({ path })).close();
      return keep(openMachine({ path, clock, ...options }));
    },

    /** Opens a machine whose driver or host is wrapped, to watch it or to put faults in its way. */
    openWith({ driver = (real) => real, host = {} }, options = {}) {
      const settings = readSettings({ path, clock, ...options });
      return keep(startMachine(settings, driver(openDriver(path)), () => ({ ...createFileHost(path), ...host })));
    },

    /** The test must close this one, or stop it for good. */
    openAndForget({ driver, host }, options) {
      const settings = readSettings({ path, clock, ...options });
      return startMachine(settings, driver(openDriver(path)), () => host(createFileHost(path)));
    },

    async advance(ms) {
      await turns();
      clock.advance(ms);
      await turns();
    },
  };
}

/** Calls `before` with the text of each statement that is about to run. */
export function intercept(before) {
  return (driver) => ({
    ...driver,
    exec(sql) {
      before(sql);
      driver.exec(sql);
    },
    prepare(sql) {
      const statement = driver.prepare(sql);
      const wrap =
        (method) =>
        (...parameters) => {
          before(sql, parameters);
          return statement[method](...parameters);
        };
      return { run: wrap("run"), get: wrap("get"), all: wrap("all") };
    },
  });
}
