// The dataspace's rules, written as plainly as possible: lists that are scanned, and no storage.
// Patterns are in their JSON spelling, where "?name" captures and "?" is any value.

import { isDeepStrictEqual } from "node:util";

const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** The captures, or undefined if the value does not match. */
export function match(pattern, value, captures = {}) {
  if (value === undefined) return undefined;
  if (pattern === "?") return captures;
  if (typeof pattern === "string" && pattern.startsWith("?")) {
    const name = pattern.slice(1);
    if (name in captures && !isDeepStrictEqual(captures[name], value)) return undefined;
    return Object.assign(captures, { [name]: value });
  }
  if (typeof pattern !== "object" || pattern === null) return pattern === value ? captures : undefined;
  const fits = Array.isArray(pattern) ? Array.isArray(value) && value.length === pattern.length : isMap(value);
  return fits && Object.keys(pattern).every((key) => match(pattern[key], value[key], captures)) ? captures : undefined;
}

export class Reference {
  now;
  /** By name: what each waiter was given, and what each observer has heard. */
  results = new Map();
  events = new Map();
  #present = [];
  #holds = [];
  /** By name: holds that lapsed and were not republished, which a replace brings back. */
  #dropped = new Map();
  #waiters = [];
  #observers = [];
  #reserved = new Map();
  #usedIds = new Set();
  #age = 0;

  constructor(now) {
    this.now = now;
  }

  query(pattern, scope) {
    return this.#present.filter((item) => matches({ pattern, scope }, item)).map((item) => show(pattern, item));
  }

  out({ tuple, scope, ttl, id }) {
    const unique = JSON.stringify([id, scope, tuple[0]]);
    if (id !== undefined && this.#usedIds.has(unique)) return;
    this.#usedIds.add(unique);
    this.#arrive({ tuple, scope, age: ++this.#age, isTuple: true, endsAt: this.now + (ttl ?? Infinity) });
  }

  /** A hold has a `lease`, or `endsAt`. */
  assert(hold) {
    const { tuple, scope } = hold;
    const equal = this.#holds.find((each) => each.item && each.scope === scope && isDeepStrictEqual(each.tuple, tuple));
    const item = equal?.item ?? { tuple, scope, age: ++this.#age, endsAt: Infinity };
    this.#holds.push({ ...hold, item });
    if (equal === undefined) this.#arrive(item);
  }

  replace(name, tuple) {
    const hold = this.#holds.find((each) => each.name === name);
    if (hold === undefined && this.#dropped.has(name)) this.assert({ ...this.#dropped.get(name), tuple });
    if (hold === undefined || isDeepStrictEqual(hold.tuple, tuple)) return;
    this.#drop(hold);
    this.assert({ ...hold, tuple });
  }

  /** A tentative waiter keeps its tuple reserved until `settle`. */
  wait({ name, arms, timeout, isTentative }) {
    const waiter = { name, arms, isTentative, endsAt: this.now + (timeout ?? Infinity) };
    for (const arm of arms) {
      const item = this.#present.find((each) => matches(arm, each));
      if (item === undefined) continue;
      this.#give(waiter, arm, item);
      if (arm.mode === "take") this.#depart(item);
      return;
    }
    this.#waiters.push(waiter);
    this.advance(0);
  }

  settle(name, isSuccess) {
    const item = this.#reserved.get(name);
    this.#reserved.delete(name);
    if (item !== undefined && !isSuccess && item.endsAt > this.now) this.#arrive(item);
  }

  observe(observer) {
    this.#observers.push(observer);
    this.events.set(
      observer.name,
      this.query(observer.pattern, observer.scope).map((shown) => ["added", shown]),
    );
  }

  end(name) {
    this.#dropped.delete(name);
    this.#waiters = this.#waiters.filter((each) => each.name !== name);
    this.#observers = this.#observers.filter((each) => each.name !== name);
    for (const hold of this.#holds.filter((each) => each.name === name)) this.#drop(hold);
  }

  advance(ms) {
    this.now += ms;
    const isDue = ({ endsAt }) => endsAt <= this.now;
    for (const { name, isTentative } of this.#waiters.filter(isDue))
      if (!isTentative) this.results.set(name, "timeout");
    this.#waiters = this.#waiters.filter((waiter) => !isDue(waiter));
    const due = [...this.#present, ...this.#holds].filter(isDue);
    due.sort((left, right) => left.endsAt - right.endsAt || (left.item ?? left).age - (right.item ?? right).age);
    for (const each of due) each.item ? this.#drop(each) : this.#depart(each);
  }

  /** The body is down for `ms`, and then `meanwhile` happens just before it returns. */
  crash(ms, meanwhile) {
    this.#waiters = this.#waiters.filter(({ isTentative }) => !isTentative);
    this.advance(ms);
    for (const [name] of [...this.#reserved].sort(([, left], [, right]) => left.age - right.age))
      this.settle(name, false);
    const lapsed = this.#holds.filter(({ lease }) => lease <= ms).sort((left, right) => left.item.age - right.item.age);
    for (const hold of lapsed) this.#drop(hold);
    meanwhile();
    for (const hold of lapsed) hold.republish ? this.assert(hold) : this.#dropped.set(hold.name, hold);
  }

  #drop(hold) {
    this.#holds = this.#holds.filter((each) => each !== hold);
    if (!this.#holds.some(({ item }) => item === hold.item)) this.#depart(hold.item);
  }

  #arrive(item) {
    this.#present = [...this.#present, item].sort((left, right) => left.age - right.age);
    this.#tell("added", item);
    let isTaken = false;
    for (const waiter of this.#waiters) {
      const arm = waiter.arms.find((each) => matches(each, item) && !(isTaken && each.mode === "take"));
      if (arm === undefined) continue;
      this.#give(waiter, arm, item);
      isTaken ||= arm.mode === "take";
    }
    if (isTaken) this.#depart(item);
  }

  #depart(item) {
    this.#present = this.#present.filter((each) => each !== item);
    this.#tell("removed", item);
  }

  #give(waiter, arm, item) {
    this.#waiters = this.#waiters.filter((each) => each !== waiter);
    this.results.set(waiter.name, [waiter.arms.indexOf(arm) + 1, show(arm.pattern, item)]);
    if (waiter.isTentative) this.#reserved.set(waiter.name, item);
  }

  #tell(change, item) {
    for (const observer of this.#observers) {
      if (matches(observer, item)) this.events.get(observer.name).push([change, show(observer.pattern, item)]);
    }
  }
}

function matches({ pattern, scope, mode }, item) {
  return scope === item.scope && (item.isTuple || mode !== "take") && match(pattern, item.tuple) !== undefined;
}

function show(pattern, { tuple }) {
  return { ...match(pattern, tuple), tuple };
}
