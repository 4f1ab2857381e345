// The entry point `cursor-machine/tracing`.
//
// The OpenTelemetry API keeps its state in a global that all its copies share, and a copy accepts the state of its own
// version or any later one. So the bundled copy must stay as old as the oldest that applications may have.

import { context } from "@opentelemetry/api";
import { sessionOf } from "../../machine/machine.ts";
import type { Machine } from "../../machine/types.ts";
import { MachineSpans } from "./spans.ts";

const traced = new WeakSet<Machine>();

/**
 * Makes spans for a machine's spawns, effects and endings. Call it as soon as the machine is open.
 * It wraps methods of this one machine, so that no other has so much as a check on its paths.
 */
export function traceMachine<Traced extends Machine>(machine: Traced): Traced {
  const session = sessionOf(machine);
  if (traced.has(machine)) return machine;
  traced.add(machine);
  const spans = new MachineSpans(session);
  const { observers, scheduler } = session;
  const start = scheduler.attempts.start.bind(scheduler.attempts);
  const noteCommit = observers.noteCommit.bind(observers);
  machine.spawn = (program, args, options = {}) => spans.spawn(program, args, options);
  scheduler.attempts.start = (attempt) => context.with(spans.beginAttempt(attempt), start, undefined, attempt);
  observers.noteCommit = (transaction) => {
    spans.noteCommit(transaction);
    noteCommit(transaction);
  };
  return machine;
}
