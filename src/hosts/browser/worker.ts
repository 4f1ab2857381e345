// The program of the dedicated Worker. It is never asked to stop: its page terminates it, which to the other tabs is
// the same as a crash.

import { Link } from "../../rpc/link.ts";
import type { CursorsError } from "../../values/errors.ts";
import { holdLock, nameOf } from "./locks.ts";
import type { News, Report, Start } from "./messages.ts";
import { Owner } from "./owner.ts";

async function start({ place, term, client, port }: Start): Promise<void> {
  const owner = new Owner(place);
  const opening = owner.opening.then(
    () => undefined,
    (thrown: CursorsError) => thrown,
  );
  await holdLock(nameOf(place, "term", term));
  postMessage({ type: "started" } satisfies Report);
  const failure = await opening;
  // The page decides whether that is for good.
  if (failure?.code === "WORKER_FAILED")
    return postMessage({ type: "failed", message: failure.message } satisfies Report);
  owner.admit(client, new Link(port));
  // The other tabs then wait for the next owner, and are spared this one's error.
  if (failure !== undefined) return;

  const channel = new BroadcastChannel(nameOf(place, "news"));
  const announce = (): void => channel.postMessage({ type: "serving", term } satisfies News);
  channel.onmessage = ({ data: news }: MessageEvent<News>) => {
    if (news.type === "asking") announce();
    if (news.type !== "joining" || news.term !== term) return;
    const link = new Link(new BroadcastChannel(nameOf(place, "link", news.link)));
    owner.admit(news.client, link);
    link.greet();
  };
  announce();
}

addEventListener("message", ({ data }: MessageEvent<Start>) => void start(data), { once: true });
