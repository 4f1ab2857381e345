// The deployable Worker, counting what Cloudflare bills. The counts live in the isolate, which workerd shares between the
// Worker and its objects, so they outlast hibernation and can be read without waking anything.

import { ScopeHub as PlainHub, routeToScope } from "cursor-machine/cloudflare";

const meters = new Map();

function meterOf(id) {
  const zero = {
    connections: 0,
    messages: 0,
    alarms: 0,
    rowsWritten: 0,
    rowsRead: 0,
    storedBytes: 0,
    constructions: 0,
  };
  if (!meters.has(String(id))) meters.set(String(id), zero);
  return meters.get(String(id));
}

function meterStorage(storage, meter) {
  const { sql } = storage;
  const [exec, setAlarm] = [sql.exec.bind(sql), storage.setAlarm.bind(storage)];
  sql.exec = (text, ...parameters) => {
    let rows;
    // A cursor counts only the last of several statements, as of a schema.
    for (const statement of text.split(";\n").filter((each) => each.trim() !== "")) {
      const cursor = exec(statement, ...parameters);
      rows = cursor.toArray();
      meter.rowsWritten += cursor.rowsWritten;
      meter.rowsRead += cursor.rowsRead;
    }
    meter.storedBytes = sql.databaseSize;
    return { toArray: () => rows };
  };
  storage.setAlarm = (at) => {
    meter.rowsWritten++;
    return setAlarm(at);
  };
}

export class ScopeHub extends PlainHub {
  #meter;

  constructor(state, environment) {
    super(state, environment);
    this.#meter = meterOf(state.id);
    this.#meter.constructions++;
    meterStorage(state.storage, this.#meter);
  }

  fetch(request) {
    this.#meter.connections++;
    return super.fetch(request);
  }

  webSocketMessage(socket, message) {
    this.#meter.messages++;
    return super.webSocketMessage(socket, message);
  }

  alarm() {
    this.#meter.alarms++;
    return super.alarm();
  }
}

export default {
  fetch(request, environment) {
    const scope = new URL(request.url).searchParams.get("meter");
    if (scope === null) return routeToScope(request, environment);
    return Response.json(meterOf(environment.SCOPES.idFromName(scope)));
  },
};
