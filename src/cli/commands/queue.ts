import { type Command, InvalidArgumentError } from "commander";
import type { QueueOptions, QueueSummary, RateLimit } from "../../index.ts";
import { changeBody, inspectBody } from "../body.ts";
import { formatSpan, formatTable, withoutEmptyColumns } from "../format.ts";
import { addCommand, type CommonOptions, parseCount, parseDurationFlag } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

const NONE = "none";

/** A flag that is left out keeps its limit, and `false` lifts it. */
type QueueCommandOptions = CommonOptions & { [Limit in keyof QueueOptions]?: QueueOptions[Limit] | false };

export function addQueueAndThrottle(cursors: Command): void {
  addCommand(cursors, "queue [name]", "list the queues, or change the limits of one", [
    "queue",
    "queue images --concurrency 8 --key-concurrency 2 --rate 100/1m",
    "queue images --concurrency 0    # starts no more",
  ])
    .option("--concurrency <count>", `how many may run at once, or ${NONE}`, parseLimit)
    .option("--key-concurrency <count>", `the same for each key, or ${NONE}`, parseLimit)
    .option("--rate <rate>", `how often one may start, such as 100/1m, or ${NONE}`, parseRate)
    .action(queue);
  addCommand(cursors, "throttle", "limit how often an effect is attempted", [
    "throttle email.send 10/1s",
    `throttle email.send ${NONE}`,
  ])
    .argument("<effect>")
    .argument("<rate>", `such as 10/1s, or ${NONE}`, parseRate)
    .action(async (effect: string, rate: RateLimit | false, options: CommonOptions) => {
      await changeBody(options, (machine) => machine.throttle(effect, rate || null));
      writeOut(
        options.json ? toJson({ effect, rate: rate || null }) : `${effect}: ${rate ? formatRate(rate) : "no limit"}`,
      );
    });
}

function parseLimit(text: string): number | false {
  return text === NONE ? false : text === "0" ? 0 : parseCount(text);
}

function parseRate(text: string): RateLimit | false {
  if (text === NONE) return false;
  const [, limit, per] = /^(\d+)\/(\w+)$/.exec(text) ?? [];
  if (limit === undefined) throw new InvalidArgumentError("It must be a count and a duration, such as 100/1m.");
  return { limit: parseCount(limit), per: parseDurationFlag(/^\d/.test(per) ? per : `1${per}`) };
}

function formatRate({ limit, per }: RateLimit): string {
  return `${limit}/${(per as number) % 1000 === 0 ? formatSpan(per as number) : `${per}ms`}`;
}

async function queue(name: string | undefined, { db, json, ...given }: QueueCommandOptions): Promise<void> {
  const isChange = name !== undefined && Object.keys(given).length > 0;
  const all = !isChange
    ? await inspectBody(db, (machine) => machine.queues())
    : await changeBody({ db, json }, async (machine) => {
        const { concurrency, keyConcurrency, rate } = (await machine.queues()).find((each) => each.name === name) ?? {};
        const limits = Object.entries({ concurrency, keyConcurrency, rate, ...given }).filter(
          ([, limit]) => limit !== false,
        );
        await machine.queue(name, Object.fromEntries(limits));
        return machine.queues();
      });
  const shown = all.filter((each) => each.name === (name ?? each.name));
  writeOut(json ? toJson(shown) : formatQueues(shown));
}

function formatQueues(queues: QueueSummary[]): string {
  const rows = queues.map(({ name, running, waiting, concurrency = "", keyConcurrency = "", rate }) =>
    [name, running, waiting, concurrency, keyConcurrency, rate ? formatRate(rate) : ""].map(String),
  );
  return formatTable(withoutEmptyColumns(["QUEUE", "RUNNING", "WAITING", "CONCURRENCY", "PER KEY", "RATE"], rows));
}
