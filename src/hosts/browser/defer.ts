// A message to oneself is the quickest new task that a browser offers. Timers are delayed, most of all in hidden tabs.

const waiting: (() => void)[] = [];
const { port1: receiver, port2: sender } = new MessageChannel();
receiver.onmessage = () => waiting.shift()?.();

export function defer(callback: () => void): void {
  waiting.push(callback);
  sender.postMessage(null);
}
