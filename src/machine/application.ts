import type { AttemptsOptions } from "../outbox/attempts.ts";
import type { Driver } from "../store/driver.ts";
import { ApplicationConnection, ApplicationSql } from "../tables/application-sql.ts";
import { share, unshare } from "../tables/shares.ts";
import { CursorsError } from "../values/errors.ts";
import type { Application, ShareOptions, Tables } from "./application-types.ts";
import type { Session } from "./session.ts";
import { Receiver } from "./table-receiver.ts";
import { runAttempt, runTransaction } from "./transaction.ts";
import { invalid, readName, requireKnown } from "./validate.ts";

export type LoadedApplication = Application & Pick<AttemptsOptions, "transact">;

export async function openApplication(session: Session, driver: Driver): Promise<LoadedApplication> {
  const application = await driver.loadApplicationDriver?.();
  if (application === undefined) throw new CursorsError("NOT_SUPPORTED", "this host has no tables for an application");
  const connection = new ApplicationConnection(driver, application);
  return {
    transaction: (work: unknown) => runTransaction(session, connection, work) as never,
    transact: (attempt, work) => runAttempt(session, connection, attempt, work),
    tables: openTables(session, connection),
  };
}

function openTables(session: Session, connection: ApplicationConnection): Tables {
  const { requests } = session;
  return {
    async share(tables, options = {} as ShareOptions): Promise<void> {
      requireKnown(options, ["to", "scope"], "share");
      const [names, addresses] = [readNames(tables, "tables"), readNames(options.to, "to")];
      const scope = requests.scope(options.scope);
      await session.change((transaction) => {
        const application = new ApplicationSql(connection, transaction);
        for (const name of names) for (const address of addresses) share(application, { name, scope, address });
      });
    },
    async unshare(tables, options = {}): Promise<boolean> {
      requireKnown(options, ["to", "scope"], "unshare");
      const names = readNames(tables, "tables");
      const addresses = options.to === undefined ? [null] : readNames(options.to, "to");
      const scope = options.scope === undefined ? null : requests.scope(options.scope);
      return session.change((transaction) =>
        names.flatMap((name) => addresses.map((address) => unshare(transaction, name, scope, address))).some(Boolean),
      );
    },
    async receive(address, options = {}) {
      requireKnown(options, ["from", "scope"], "receive");
      return Receiver.start(session, connection, {
        address: readName(address, "the address of a mailbox"),
        scope: requests.scope(options.scope),
        publishers: options.from === undefined ? undefined : readNames(options.from, "from"),
      });
    },
  };
}

function readNames(given: unknown, what: string): string[] {
  const names = typeof given === "string" ? [given] : given;
  if (!Array.isArray(names) || names.length === 0) throw invalid(`${what} must be a name, or a list of one or more`);
  return names.map((name) => readName(name, `each of ${what}`));
}
