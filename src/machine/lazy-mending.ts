// The code that compares programs is loaded by the first upgrade, retry or fork, so a machine with none pays nothing.

import type * as Mending from "./mending.ts";
import type { Session } from "./session.ts";

export async function withMending<Result>(
  session: Session,
  work: (mending: typeof Mending) => Promise<Result>,
): Promise<Result> {
  const { call } = session;
  const mending = await import("./mending.ts");
  return session.during(call, () => work(mending));
}
