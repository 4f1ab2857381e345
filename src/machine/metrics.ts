import { selectMetrics } from "../store/metrics.ts";
import type { Store } from "../store/store.ts";
import { STATUSES } from "./status.ts";
import type { Metrics } from "./types.ts";

export function readMetrics(store: Store): Metrics {
  const rows = store.use(selectMetrics).all(JSON.stringify(store.counters.unsaved()));
  const ofKind = (wanted: string): Record<string, number> =>
    Object.fromEntries(rows.filter(({ kind }) => kind === wanted).map(({ name, value }) => [name, value]));
  const statuses = { ...Object.fromEntries(STATUSES.map((status) => [status, 0])), ...ofKind("status") };
  return { counters: ofKind("counter"), gauges: ofKind("gauge"), statuses } as Metrics;
}
