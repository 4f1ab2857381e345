// What the pages of the examples share. Whatever they show is put there as text, never as markup.

const LOOK_MS = 200;

export const find = (selector) => document.querySelector(selector);

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export function showError(error) {
  find("[role=alert]").textContent = error.message;
}

export async function request(path, options) {
  const response = await fetch(path, options);
  if (!response.ok) throw new Error(`${path} was answered with the status ${response.status}`);
  return response;
}

/** Keeps an item in the list for each match, for as long as it holds. */
export async function showMatches(list, changes, describe) {
  const items = new Map();
  for await (const { change, match, id } of changes) {
    if (change === "added") {
      items.set(id, element("li", describe(match.captures)));
      list.append(items.get(id));
    } else {
      items.get(id).remove();
      items.delete(id);
    }
  }
}

/** For what has to be asked for, since no event tells of it. It stops when `look` gives true. */
export async function keepLooking(look) {
  while (!(await look())) await new Promise((resolve) => setTimeout(resolve, LOOK_MS));
}

export async function showConnection(connection) {
  const { state, problem, queued } = await connection.status();
  const words = { standby: "shared with another tab", closed: "offline" }[state] ?? state;
  const waiting = queued > 0 && state !== "online" ? `, ${queued} to send` : "";
  const badge = find("#connection");
  badge.dataset.state = state;
  badge.textContent = words + waiting + (problem === undefined ? "" : `: ${problem.message}`);
}
