import { inspect } from "../../machine/inspect.ts";
import { sessionOf } from "../../machine/machine.ts";
import type { Session } from "../../machine/session.ts";
import { readSettings } from "../../machine/settings.ts";
import { readChoice, readMoment, requireKnown } from "../../machine/validate.ts";
import { parseDuration } from "../../values/duration.ts";
import { CursorsError } from "../../values/errors.ts";
import { printJson } from "../../values/json.ts";
import type { Value } from "../../values/value.ts";
import { TestClock } from "./clock.ts";
import { MemoryBody } from "./memory-body.ts";
import { Mocks } from "./mocks.ts";
import { Pacer } from "./pacer.ts";
import { Restarter } from "./restarter.ts";
import type { TestMachine, TestOptions } from "./types.ts";

const DEFAULT_NOW = Date.UTC(2030, 0, 1);

/** Opens a new body in memory, for a test. */
export async function openTestMachine(options: TestOptions = {}): Promise<TestMachine> {
  requireKnown(options, ["effects", "grants", "limits", "now", "restartEveryStep"], "openTestMachine");
  const { effects = {}, grants, limits, now = DEFAULT_NOW } = options;
  const isRestarting = readChoice(options.restartEveryStep ?? false, [true, false], "restartEveryStep");
  const clock = new TestClock(readMoment(now, "now"));
  const mocks = new Mocks(effects, clock);
  const common = { path: ":memory:", mode: "manual", workers: 1, clock, limits } as const;
  const settings = readSettings({ ...common, effects: mocks.handlers, grants });
  const body = new MemoryBody();
  const machine = await body.open(isRestarting ? { ...settings, batchSize: 0 } : settings, isRestarting);

  const restarter = isRestarting ? new Restarter(body, readSettings(common), sessionOf(machine)) : undefined;
  const pacer = new Pacer(machine, clock, mocks, restarter);
  // Whoever is waiting hears of a fault from the machine itself.
  body.onCommit = () => void pacer.settle().catch(() => {});
  skipForResults(sessionOf(machine), pacer);
  const close = machine.close.bind(machine);
  const additions = {
    calls: mocks.calls,
    restarts: () => restarter?.count ?? 0,
    now: clock.now,
    settle: () => pacer.settle(),
    advance: async (duration) => pacer.advanceTo(clock.now() + parseDuration(duration, "the duration of advance")),
    // A mock that sleeps would otherwise be waited for in real time.
    close: (given) => close({ grace: 0, ...given }).finally(() => pacer.stop()),
  } satisfies Partial<TestMachine>;
  return Object.assign(machine, additions);
}

/** Every `result()` waits here, whichever call gave its handle. */
function skipForResults(session: Session, pacer: Pacer): void {
  const { observers } = session;
  const add = observers.addOfEnding.bind(observers);
  observers.addOfEnding = (key, observer) => {
    const remove = add(key, observer);
    let isWaiting = true;
    pacer
      .skipWhile(() => isWaiting)
      .then((hasEnded) => hasEnded || observer.fail(stuck(session, key)))
      .catch((thrown) => isWaiting && observer.fail(thrown));
    return () => {
      isWaiting = false;
      remove();
    };
  };
}

function stuck(session: Session, key: number): CursorsError {
  const { id, status, chunk, line, waitingFor } = session.read(() => inspect(session.body, key));
  const place = line === undefined ? "" : ` at ${chunk}:${line}`;
  const cause = waitingFor === undefined ? "" : `, waiting for ${printJson(waitingFor as unknown as Value)}`;
  return new CursorsError(
    "STUCK",
    `${JSON.stringify(id)} cannot end, since nothing is due: it is ${status}${place}${cause}`,
  );
}
