// A body that offers capabilities asserts ["body", ID, "offers", CAPABILITY] for each, and ["body", ID, "speaks", ABI].

import { search } from "../../dataspace/search.ts";
import { overlaps } from "../../executor/capabilities.ts";
import type { Interest, Sort } from "../../executor/space-packet.ts";
import { SpaceRequests } from "../../executor/space-requests.ts";
import { COMPILER_VERSION, PROFILE } from "../../lua/compiler/ir.ts";
import { STATE_VERSION } from "../../lua/state/format.ts";
import type { Connection } from "../../store/transaction.ts";
import { any } from "../../values/pattern.ts";
import type { Value } from "../../values/value.ts";

/** Bodies that speak the same can run each other's continuations. */
export const ABI = `${PROFILE}/${COMPILER_VERSION}/${STATE_VERSION}`;

export interface Offer {
  abi: string;
  capabilities: string[];
}

export const ADVERT_REQUESTS = new SpaceRequests({ tupleBytes: 4096, patternBytes: 4096 }, undefined);

export function advertsIn(scope: string): Interest {
  return ADVERT_REQUESTS.interest("observe", ["body", any, any, any], scope);
}

export function advertsOf(body: string, { abi, capabilities }: Offer): Value[] {
  if (capabilities.length === 0) return [];
  return [["body", body, "speaks", abi], ...capabilities.map((capability) => ["body", body, "offers", capability])];
}

export function isAdvert({ sort, tuple }: { sort: Sort; tuple: Value }, publisher: string): boolean {
  if (sort !== "assertion" || !Array.isArray(tuple) || tuple.length !== 4) return false;
  const [kind, body, verb, object] = tuple;
  return (
    kind === "body" && body === publisher && (verb === "offers" || verb === "speaks") && typeof object === "string"
  );
}

export function isAdvertPattern({ shape, constants }: Pick<Interest, "shape" | "constants">): boolean {
  const adverts = advertsIn("any");
  return shape === adverts.shape && constants === adverts.constants;
}

/** What each body offers, of the adverts that this one has seen. */
export function readOffers(connection: Connection, scope: string): Map<string, Offer> {
  const offers = new Map<string, Offer>();
  for (const found of search(connection, advertsIn(scope), () => {})) {
    if (!isAdvert(found, found.entry.publisher)) continue;
    const [, body, verb, object] = found.tuple as string[];
    const offer = offers.get(body) ?? { abi: "no ABI", capabilities: [] };
    offers.set(body, offer);
    if (verb === "speaks") offer.abi = object;
    else offer.capabilities.push(object);
  }
  return offers;
}

/** The rest of a sentence that begins with the body; or nothing, if it can run the job. */
export function whyUnfit(offer: Offer, job: { abi: string; needs: readonly string[] }): string | undefined {
  const lacking = job.needs.filter((need) => !offer.capabilities.some((capability) => overlaps(capability, need)));
  if (lacking.length > 0) return `does not offer ${lacking.join(", ")}`;
  return offer.abi === job.abi ? undefined : `speaks ${offer.abi}, and not ${job.abi}`;
}
