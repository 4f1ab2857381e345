// Keeps one page's client attached to whichever Worker owns the database. Every page stands in line for the owner's
// lock, and only the one that holds it starts a Worker.

import type { Client } from "../../rpc/client.ts";
import { Link } from "../../rpc/link.ts";
import { CursorsError, messageOf } from "../../values/errors.ts";
import { holdLock, nameOf, whenReleased } from "./locks.ts";
import type { News, Report, Start } from "./messages.ts";
import type { Place } from "./options.ts";

export class Membership {
  readonly #place: Place;
  readonly #client: Client;
  readonly #token: string;
  readonly #channel: BroadcastChannel;
  readonly #leaving = new AbortController();
  #current: { term: string; link: Link; isOwn: boolean } | undefined;

  constructor(place: Place, client: Client, token: string) {
    this.#place = place;
    this.#client = client;
    this.#token = token;
    this.#channel = new BroadcastChannel(nameOf(place, "news"));
    this.#channel.onmessage = ({ data: news }: MessageEvent<News>) => {
      // While this page is the owner, news of another can only be old.
      if (news.type === "serving" && news.term !== this.#current?.term && !this.#current?.isOwn) this.#join(news.term);
    };
    this.#ask();
    void this.#standInLine();
  }

  /** Gives up the database, or the place in line, before it returns. The client keeps its calls. */
  leave(): void {
    this.#leaving.abort();
    this.#channel.close();
    this.#current?.link.end("its page has left");
  }

  #ask(): void {
    if (!this.#leaving.signal.aborted) this.#channel.postMessage({ type: "asking" } satisfies News);
  }

  #join(term: string): void {
    const id = crypto.randomUUID();
    const port = new BroadcastChannel(nameOf(this.#place, "link", id));
    const link = this.#follow(term, new Link(port), false);
    // What is posted before the Worker has opened the channel would be lost.
    port.addEventListener("message", () => this.#client.attach(link), { once: true });
    this.#channel.postMessage({ type: "joining", term, client: this.#token, link: id } satisfies News);
    void whenReleased(nameOf(this.#place, "term", term)).then(() => link.end("its Worker has ended"));
  }

  #follow(term: string, link: Link, isOwn: boolean): Link {
    const earlier = this.#current;
    this.#current = { term, link, isOwn };
    earlier?.link.end("another Worker has taken over");
    link.onLost((reason) => {
      if (this.#current?.link !== link) return;
      this.#current = undefined;
      // Joining again would mend neither.
      if (this.#place.storage === "memory" || reason.code === "PROTOCOL_FAILED") this.#client.end(reason);
      else this.#ask();
    });
    return link;
  }

  async #standInLine(): Promise<void> {
    const { signal: leaving } = this.#leaving;
    while (!leaving.aborted && !this.#client.hasEnded) {
      let wasOffline = false;
      const termOver = new AbortController();
      const signal = AbortSignal.any([leaving, termOver.signal]);
      try {
        await holdLock(nameOf(this.#place, "owner"), signal);
        await this.#own(signal);
      } catch (thrown) {
        // Offline, the Worker's files may be out of reach only for now.
        if (!leaving.aborted && (navigator.onLine || !this.#client.hasOpened)) this.#client.end(thrown as Error);
        else wasOffline = true;
      } finally {
        termOver.abort();
      }
      if (wasOffline && !leaving.aborted)
        await new Promise((resolve) => addEventListener("online", resolve, { once: true, signal: leaving }));
    }
  }

  /** Resolves when the Worker has ended. */
  async #own(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const worker = startWorker();
    signal.addEventListener("abort", () => worker.terminate());
    const term = crypto.randomUUID();
    const { port1, port2 } = new MessageChannel();
    worker.postMessage({ place: this.#place, term, client: this.#token, port: port2 } satisfies Start, [port2]);
    const link = this.#follow(term, new Link(port1), true);
    this.#client.attach(link);
    await new Promise((resolve, reject) => {
      worker.onerror = ({ message }) => reject(workerFailed(message));
      worker.onmessage = ({ data: report }: MessageEvent<Report>) => {
        worker.onerror = null;
        if (report.type === "failed") reject(new CursorsError("WORKER_FAILED", report.message));
        else void whenReleased(nameOf(this.#place, "term", term)).then(resolve);
      };
      signal.addEventListener("abort", resolve);
    });
    link.end("its Worker has ended");
  }
}

function startWorker(): Worker {
  try {
    // Bundlers find the Worker's script by this very spelling.
    return new Worker(new URL("./worker.js", import.meta.url), { type: "module", name: "cursor-machine" });
  } catch (thrown) {
    throw workerFailed(messageOf(thrown));
  }
}

/** A browser gives no message for a script that it could not or would not load. */
function workerFailed(message: string | undefined): CursorsError {
  const causes =
    "check that worker.js, machine.js and sqlite.js are served beside this module, from the page's origin and with any " +
    "Cross-Origin-Embedder-Policy that the page has, and that any Content-Security-Policy allows worker-src 'self'";
  return new CursorsError("WORKER_FAILED", `the machine's Worker did not start: ${message ?? causes}`);
}
