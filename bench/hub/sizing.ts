// Works the table of docs/sizing.md from the measured costs. That page gives the sources of the prices.

import { formatTable, formatUnit } from "./markdown.ts";
import { sumUnits, type Units } from "./meter.ts";

type Daily =
  "connection" | "wake" | "waitingDay" | "watchingDay" | "assertion" | "replacement" | "take" | "mail" | "exec";

export type UnitCosts = Record<Daily | "scope", Units> & { pingsPerDay: number };

/** How many of each a scope has in a day. */
const PROFILES: Record<string, Partial<Record<Daily, number>>> = {
  Devices: { connection: 4, waitingDay: 2, wake: 2 * 20 + 4, mail: 20 },
  Room: { connection: 10, watchingDay: (2 * 2) / 24, assertion: 10, replacement: 200 },
  Workers: { connection: 4, watchingDay: 2, take: 1000, exec: 100 },
};

const SCOPES = [1, 1000, 1_000_000];
const MONTH_DAYS = 30;
const MESSAGES_PER_REQUEST = 20;
const OBJECT_GB = 0.128;
/** An assumption: workerd does not wait for replicas, so it cannot show how long Cloudflare keeps an object active. */
const EVENT_SECONDS = 0.01;

/** `free` is for a day, and `included` for a month. Storage is a level, and so the same for both. */
const PLANS = {
  requests: { title: "requests", free: 100_000, included: 1e6, dollarsEach: 0.15e-6 },
  gbSeconds: { title: "duration", free: 13_000, included: 400_000, dollarsEach: 12.5e-6 },
  rowsWritten: { title: "rows written", free: 100_000, included: 50e6, dollarsEach: 1e-6 },
  rowsRead: { title: "rows read", free: 5e6, included: 25e9, dollarsEach: 0.001e-6 },
  storedGb: { title: "storage", free: 5, included: 5, dollarsEach: 0.2 },
};

type Usage = Record<keyof typeof PLANS, number>;
const BILLED = Object.keys(PLANS) as (keyof Usage)[];

/** Of one scope for a day, with what it stores at the end of its first month. */
function usageOf(costs: UnitCosts, profile: Partial<Record<Daily, number>>): Usage {
  const day = sumUnits(Object.entries(profile).map(([name, times]) => [costs[name as Daily], times]));
  return {
    requests: day.connections + day.alarms + day.messages / MESSAGES_PER_REQUEST,
    gbSeconds: (day.connections + day.alarms + day.messages) * EVENT_SECONDS * OBJECT_GB,
    rowsWritten: day.rowsWritten,
    rowsRead: day.rowsRead,
    storedGb: (costs.scope.storedBytes + MONTH_DAYS * day.storedBytes) / 1e9,
  };
}

function monthlyDollars(usage: Usage, scopes: number): string {
  const dollars = BILLED.reduce((sum, name) => {
    const used = scopes * usage[name] * (name === "storedGb" ? 1 : MONTH_DAYS);
    return sum + Math.max(0, used - PLANS[name].included) * PLANS[name].dollarsEach;
  }, 0);
  return `$${dollars.toLocaleString("en", { maximumSignificantDigits: 2 })}`;
}

export function describeSizing(costs: UnitCosts): string[] {
  const sizes = [
    ["Profile", "Scopes", "Requests", "GB-s", "Rows written", "Rows read", "GB stored", "A month", "With pings billed"],
  ];
  const free = [["Profile", "Scopes on the free plan", "Limited by"]];
  for (const [title, profile] of Object.entries(PROFILES)) {
    const usage = usageOf(costs, profile);
    const pings = costs.pingsPerDay * ((profile.waitingDay ?? 0) + (profile.watchingDay ?? 0));
    const withPings = { ...usage, requests: usage.requests + pings / MESSAGES_PER_REQUEST };
    for (const scopes of SCOPES) {
      const used = BILLED.map((name) => formatUnit(scopes * usage[name]));
      const bills = [usage, withPings].map((each) => monthlyDollars(each, scopes));
      sizes.push([title, scopes.toLocaleString("en"), ...used, ...bills]);
    }
    const roomIn = (name: keyof Usage): number => Math.floor(PLANS[name].free / usage[name]);
    const [tightest] = BILLED.toSorted((left, right) => roomIn(left) - roomIn(right));
    free.push([title, formatUnit(roomIn(tightest)), PLANS[tightest].title]);
  }
  return [...formatTable(sizes), ...formatTable(free)];
}
