import { CursorsError } from "../values/errors.ts";

export function machineClosed(): CursorsError {
  return new CursorsError("MACHINE_CLOSED", "the machine is closed; its continuations go on when it is opened again");
}
