import type { TaskPacket } from "../executor/packet.ts";
import type { ServerSettings } from "../executor/serve.ts";
import { type Answer, decodeAnswers, encodeTasks } from "../executor/wire.ts";
import { CursorsError } from "../values/errors.ts";
import type { Task } from "./claims.ts";
import type { Thread, Threads } from "./host.ts";

export interface LaneListener {
  /** The thread is ready for a batch. It gives back the tasks of the last that it did not begin. */
  onIdle(answered: { task: Task; answer: Answer }[], unbegun: Task[]): void;
  /** `lost` are the tasks that it had. With no `error`, it retired for lack of work. */
  onEnd(lost: Task[], error: unknown): void;
}

/** One executor thread, which has one batch at a time. */
export class Lane {
  isReady = false;
  hasEnded = false;
  tasks: Task[] = [];
  /** The programs that it has been sent. It may have dropped some since. */
  readonly programs = new Set<number>();
  readonly #thread: Thread;
  readonly #listener: LaneListener;
  #sentAt = 0;

  constructor(threads: Threads, settings: ServerSettings, mayRetire: boolean, listener: LaneListener) {
    this.#listener = listener;
    this.#thread = threads.start(settings, {
      mayRetire,
      onAnswers: (batch) => this.#receive(batch),
      onEnd: (error) => listener.onEnd(this.tasks.splice(0), error),
    });
  }

  get isIdle(): boolean {
    return this.isReady && this.tasks.length === 0;
  }

  /** How long it has had its batch. */
  busyMs(now: number): number {
    return this.tasks.length === 0 ? 0 : now - this.#sentAt;
  }

  send(tasks: Task[], packets: TaskPacket[], now: number | undefined): void {
    this.#thread.send({ tasks: encodeTasks(packets), now });
    for (const { program } of packets) this.programs.add(program);
    this.tasks = tasks;
    this.#sentAt = performance.now();
  }

  stop(): Promise<void> {
    this.tasks = [];
    return this.#thread.stop();
  }

  #receive(batch: Uint8Array): void {
    let answered: { task: Task; answer: Answer }[];
    try {
      answered = decodeAnswers(batch).map(({ header, body }, index) => {
        const task = this.tasks[index];
        const { key, cursor, epoch } = task.claim;
        if (header.key === key && header.cursor === cursor + 1 && header.epoch === epoch >>> 0)
          return { task, answer: body };
        throw new CursorsError("INTERNAL_ERROR", "a result does not answer its task");
      });
    } catch (thrown) {
      void this.#thread.stop();
      this.#listener.onEnd(this.tasks.splice(0), thrown);
      return;
    }
    this.isReady = true;
    this.#listener.onIdle(answered, this.tasks.splice(0).slice(answered.length));
  }
}
