// Pretend services. A script chooses its payloads, so a handler checks them as it would any request from outside.

import { PermanentError } from "cursor-machine";

const ORDERS = [
  { id: "A-1", cents: 1200, days_late: 0 },
  { id: "A-2", cents: 4500, days_late: 9 },
  { id: "A-3", cents: 800, days_late: 5 },
];

export default {
  "tools.orders": () => ORDERS,

  "payments.refund": (request) => {
    const found = Array.isArray(request?.orders) ? ORDERS.filter(({ id }) => request.orders.includes(id)) : [];
    if (found.length === 0) throw new PermanentError("the request names no order");
    return { refunded: found.map(({ id }) => id), cents: found.reduce((sum, { cents }) => sum + cents, 0) };
  },
};
