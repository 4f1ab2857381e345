export const STATUSES = [
  "runnable",
  "blocked",
  "leased",
  "sleeping",
  "awaiting",
  "paused",
  "cancelling",
  "done",
  "failed",
  "cancelled",
] as const;

export type Status = (typeof STATUSES)[number];
