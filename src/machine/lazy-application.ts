// Transactions and shared tables are loaded by their first call, so a machine that has neither pays for neither.

import type { Driver } from "../store/driver.ts";
import type { LoadedApplication } from "./application.ts";
import type { Session } from "./session.ts";

export function lazyApplication(session: Session, driver: Driver): LoadedApplication {
  let loading: Promise<LoadedApplication> | undefined;
  let loaded: LoadedApplication | undefined;

  async function load(): Promise<LoadedApplication> {
    try {
      return await (await import("./application.ts")).openApplication(session, driver);
    } catch (thrown) {
      // A browser may be back online for the next call.
      loading = undefined;
      throw thrown;
    }
  }

  /** Once loaded it does not wait, so that its changes keep their order among those of other calls. */
  async function use<Result>(work: (application: LoadedApplication) => Promise<Result>): Promise<Result> {
    if (loaded !== undefined) return work(loaded);
    const { call } = session;
    loading ??= load();
    const application = await loading;
    loaded = application;
    return session.during(call, () => work(application));
  }

  return {
    transaction: (work: never) => use(({ transaction }) => transaction(work)) as never,
    transact: (...given) => use(({ transact }) => transact(...given)),
    tables: {
      share: (...given) => use(({ tables }) => tables.share(...given)),
      unshare: (...given) => use(({ tables }) => tables.unshare(...given)),
      receive: (...given) => use(({ tables }) => tables.receive(...given)),
    },
  };
}
