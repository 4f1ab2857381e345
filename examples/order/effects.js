// Pretend services, so that the example needs no network. A real handler passes `id` on as its idempotency key:
// after a crash the effect may run again, and always under the same id.

import { PermanentError } from "cursor-machine";

const IN_STOCK = new Set(["teapot", "cup"]);

export default {
  "payments.charge": ({ cents }, { id }) => ({ reference: id, cents }),

  "payments.refund": ({ reference }) => ({ refunded: reference }),

  "warehouse.ship": ({ order, items }) => {
    const missing = items.find((item) => !IN_STOCK.has(item.sku));
    // Any other error would be retried.
    if (missing) throw new PermanentError(`no ${missing.sku} in stock`, { code: "out_of_stock" });
    return { tracking: `parcel-${order}` };
  },
};
