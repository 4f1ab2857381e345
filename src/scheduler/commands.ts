import type { Transaction } from "../store/transaction.ts";

interface Command {
  apply(transaction: Transaction): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Changes that callers have asked for. They share the next turn's transaction, and its sync. */
export class Commands {
  #waiting: Command[] = [];
  #answers: { command: Command; isRefused: boolean; result: unknown }[] = [];

  get hasWaiting(): boolean {
    return this.#waiting.length > 0;
  }

  get hasUnanswered(): boolean {
    return this.#answers.length > 0;
  }

  submit<Result>(apply: (transaction: Transaction) => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ apply, resolve, reject });
    });
  }

  apply(transaction: Transaction): void {
    if (this.#waiting.length === 0) return;
    const commands = this.#waiting.slice();
    const hold = (command: Command, isRefused: boolean, result: unknown): void =>
      transaction.afterCommit(() => this.#answers.push({ command, isRefused, result }));
    transaction.isolate(
      commands,
      (command) => hold(command, false, command.apply(transaction)),
      (command, thrown) => hold(command, true, thrown),
    );
    transaction.afterCommit(() => this.#waiting.splice(0, commands.length));
  }

  /** Call once what was applied is durable. */
  answer(): void {
    for (const { command, isRefused, result } of this.#answers.splice(0)) {
      if (isRefused) command.reject(result);
      else command.resolve(result);
    }
  }

  rejectAll(error: unknown): void {
    for (const command of this.#waiting.splice(0)) command.reject(error);
    for (const { command } of this.#answers.splice(0)) command.reject(error);
  }
}
