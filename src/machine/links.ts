import type { Link } from "../sync/link/link.ts";

/** The connections of one machine. A scope has one, which a later `connect` replaces. */
export class Links {
  readonly #scopes = new Map<Link, string>();

  get isEmpty(): boolean {
    return this.#scopes.size === 0;
  }

  async open(scope: string, link: Link, graceMs: number): Promise<void> {
    const rivals = [...this.#scopes].filter(([, name]) => name === scope).map(([rival]) => rival);
    this.#scopes.set(link, scope);
    try {
      await link.open(() => Promise.all(rivals.map((rival) => this.close(rival, graceMs))), rivals.length > 0);
    } catch (thrown) {
      await this.close(link, 0);
      throw thrown;
    }
  }

  retryNow(): void {
    for (const link of this.#scopes.keys()) link.retryNow();
  }

  look(): void {
    for (const link of this.#scopes.keys()) link.look();
  }

  /** A hub answers in real time, whatever clock the machine was given. */
  async close(link: Link, graceMs: number): Promise<void> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    await link.close(new Promise((resolve) => (timer = setTimeout(resolve, Math.min(graceMs, 2 ** 31 - 1)))));
    clearTimeout(timer);
    this.#scopes.delete(link);
  }

  async closeAll(graceMs: number): Promise<void> {
    await Promise.all([...this.#scopes.keys()].map((link) => this.close(link, graceMs)));
  }

  stopAll(): void {
    for (const link of this.#scopes.keys()) link.stop();
  }
}
