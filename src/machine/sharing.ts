import { CursorsError } from "../values/errors.ts";
import type { Session } from "./session.ts";
import type { Connection, ConnectOptions, Verification } from "./sharing-types.ts";

const unbuilt = (): CursorsError => new CursorsError("NOT_SUPPORTED", "shared scopes are not built yet");

export function readBodyId(_session: Session): Promise<string> {
  throw unbuilt();
}

export function connect(_session: Session, _url: string, _options: ConnectOptions): Promise<Connection> {
  throw unbuilt();
}

export function verify(_session: Session, _id: string | undefined): Promise<Verification> {
  throw unbuilt();
}
