// A browser releases a Web Lock when its tab or Worker ends, however it ends. So a lock that is held proves life.

import type { Place } from "./options.ts";

/** "owner" is held by the page whose Worker has the database, "term" by that Worker, and "client" by each machine. */
export type Role = "owner" | "term" | "client" | "news" | "link";

/** The name of a lock or a channel. With no `id`, it is the beginning of every name of that role. */
export function nameOf({ storage, path }: Place, role: Role, id = ""): string {
  return `cursor-machine ${storage} ${JSON.stringify(path)} ${role} ${id}`;
}

/** Resolves once the lock is held, which it is until the signal. Rejects if the signal comes first. */
export function holdLock(name: string, signal = new AbortController().signal): Promise<void> {
  return new Promise((resolve, reject) => {
    const hold = (): Promise<unknown> | undefined => {
      if (signal.aborted) return void reject(signal.reason);
      resolve();
      return new Promise((release) => signal.addEventListener("abort", release));
    };
    navigator.locks.request(name, { signal }, hold).catch(reject);
  });
}

export async function whenReleased(name: string): Promise<void> {
  await navigator.locks.request(name, { mode: "shared" }, () => {});
}

/** The ids of those who hold a lock of this role. */
export async function listHolders(place: Place, role: Role): Promise<string[]> {
  const prefix = nameOf(place, role);
  const { held = [] } = await navigator.locks.query();
  return held.flatMap(({ name, mode }) =>
    mode === "exclusive" && name?.startsWith(prefix) ? name.slice(prefix.length) : [],
  );
}
