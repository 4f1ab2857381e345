// What a server loads when it is asked to trace.

import { context, type ProxyTracerProvider, propagation, trace } from "@opentelemetry/api";

export { traceMachine } from "./index.ts";

/** Does a request's work in the trace that its headers name, unless the application's instrumentation has seen to it. */
export function continueFrom<Result>(headers: object, work: () => Result): Result {
  const active = context.active();
  return context.with(trace.getSpan(active) ? active : propagation.extract(active, headers), work);
}

/** An SDK sends spans in batches, and the last would be lost with the process. The API has no word for this. */
export async function flushSpans(): Promise<void> {
  const provider = (trace.getTracerProvider() as ProxyTracerProvider).getDelegate?.() as { forceFlush?(): unknown };
  // The SDK reports its own failures.
  await Promise.allSettled([provider?.forceFlush?.()]);
}
