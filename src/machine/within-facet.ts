import type { Facet } from "./space-types.ts";

export async function withinFacet(open: () => Facet, work: (facet: Facet) => unknown): Promise<unknown> {
  const facet = open();
  try {
    return await work(facet);
  } finally {
    await facet.close();
  }
}
