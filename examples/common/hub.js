import { startHub } from "cursor-machine/hub";

/**
 * Gives the `url` and the owner's `token` of the hub that CURSORS_HUB and CURSORS_HUB_TOKEN name. With none named, it
 * starts one on the port after the site's, so that an open page finds it again after a restart.
 */
export async function findHub(path, sitePort) {
  const { CURSORS_HUB: url, CURSORS_HUB_TOKEN: token } = process.env;
  if (!url) return startHub({ path, port: sitePort === 0 ? 0 : sitePort + 1 });
  if (!token) throw new Error("CURSORS_HUB is set, so CURSORS_HUB_TOKEN must be that hub's own token");
  return { url, token };
}
