// The deployable Worker, with an object that prints when it is constructed and when its alarm has rung.

import { ScopeHub as Deployed } from "../../cloudflare/worker.js";

export { default } from "../../cloudflare/worker.js";

export class ScopeHub extends Deployed {
  #state;

  constructor(state, environment) {
    super(state, environment);
    this.#state = state;
    this.#note("constructed");
  }

  async alarm() {
    await super.alarm();
    this.#note("rung");
  }

  #note(event) {
    const { sql } = this.#state.storage;
    const hasTables = sql.exec("SELECT 1 FROM sqlite_master WHERE name = 'hub_entries'").toArray().length > 0;
    const live = hasTables ? sql.exec("SELECT count(*) AS live FROM hub_entries WHERE status = 'live'").one().live : 0;
    console.log(JSON.stringify({ event, sockets: this.#state.getWebSockets().length, live }));
  }
}
