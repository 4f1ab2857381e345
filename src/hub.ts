import { openSocket } from "./hosts/node/socket.ts";
import { type ManageOptions, type ScopeReport, sendOrder } from "./sync/orders.ts";

export type { Right } from "./dataspace/shared/records.ts";
export { type HubOptions, type RunningHub, startHub } from "./hosts/node/hub-server.ts";
export type { HubLimits } from "./sync/hub/limits.ts";
export { createToken, type TokenOptions } from "./sync/tokens.ts";
export type { ManageOptions, ScopeReport };

/** Gives the owner's orders for one scope to a hub of either kind, and reports how the scope then stands. */
export function manageScope(url: string, options: ManageOptions): Promise<ScopeReport> {
  return sendOrder(async (address, listener) => openSocket(address, listener), url, options);
}
