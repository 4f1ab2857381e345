// Prometheus's text format. Every name and label is one of our own words, so none needs escaping.

import type { Metrics } from "../../machine/types.ts";
import { DEEPEST } from "../../store/counters.ts";
import type { Traffic } from "./traffic.ts";

export const PROMETHEUS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

/** The other gauges are means over the body's life, which `rate` gives better from the counters. */
const DEPTHS = /_depth$/;

type Samples = number | [label: string, values: Iterable<[string | number, number]>];

function family(type: "counter" | "gauge", shortName: string, samples: Samples): string {
  const name = `cursors_${shortName}${type === "counter" ? "_total" : ""}`;
  const lines =
    typeof samples === "number"
      ? [`${name} ${samples}\n`]
      : Array.from(samples[1], ([key, value]) => `${name}{${samples[0]}="${key}"} ${value}\n`);
  return `# TYPE ${name} ${type}\n${lines.join("")}`;
}

function counter([name, value]: [string, number]): string {
  if (name === DEEPEST) return family("gauge", name, value);
  if (name.endsWith("_ms")) return family("counter", name.replace(/ms$/, "seconds"), value / 1000);
  return family("counter", name, value);
}

export function printMetrics({ counters, gauges, statuses }: Metrics, traffic: Traffic, clientCount: number): string {
  return [
    family("gauge", "continuations", ["status", Object.entries(statuses)]),
    ...Object.entries(gauges).map(([name, value]) => (DEPTHS.test(name) ? family("gauge", name, value) : "")),
    ...Object.entries(counters).map(counter),
    family("counter", "http_responses", ["code", traffic.countByStatus]),
    family("gauge", "http_open_requests", traffic.openCount),
    family("gauge", "rpc_clients", clientCount),
  ].join("");
}
