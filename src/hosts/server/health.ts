import type { Session } from "../../machine/session.ts";
import type { CursorsError } from "../../values/errors.ts";

/** A machine that cannot write tries again each second, so a fault that is this old has passed. */
const FAULT_LASTS_MS = 3000;
/** No continuation has this key, so its observer hears only of faults. */
const NO_CONTINUATION = -1;

/** Gives a function that says which fault, if any, keeps the machine from storing its work. */
export function watchHealth(session: Session, onError: (error: unknown) => void): () => string | undefined {
  const { clock } = session.body;
  let last = { code: "", at: Number.NEGATIVE_INFINITY };
  const presentFault = (): string | undefined => (clock.now() - last.at < FAULT_LASTS_MS ? last.code : undefined);
  session.observers.ofChanges.add(NO_CONTINUATION, {
    notify(): void {},
    fail(error): void {
      if (session.isClosing) return;
      const { code = "INTERNAL" } = error as Partial<CursorsError>;
      if (presentFault() !== code) onError(error);
      last = { code, at: clock.now() };
    },
  });
  return presentFault;
}
