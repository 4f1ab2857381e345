import { newHttpBatchRpcResponse, RpcTarget } from "capnweb";
import { serve } from "./server.ts";

class Session extends RpcTarget {
  #user;

  constructor(user) {
    super();
    this.#user = user;
  }

  get user() {
    return this.#user;
  }

  cart() {
    return { id: 7, items: [{ sku: "cup" }, { sku: "urn" }] };
  }
}

/** A main stub. `methods` are its own, since a plain object's functions can be called. */
export function shop(methods = {}) {
  return {
    login(user) {
      if (user === "ada") return new Session(user);
      throw Object.assign(new Error(`who is ${user}?`), { name: "LoginError", code: "no_user" });
    },
    echo: (...args) => args,
    ...methods,
  };
}

/** Answers one request with the library's own server. */
export async function answerBatch(main, body, response, headers = {}) {
  const answer = await newHttpBatchRpcResponse(new Request("http://localhost", { method: "POST", body }), main);
  response.writeHead(answer.status, headers).end(await answer.text());
}

export const serveShop = (methods) => serve(({ body }, response) => answerBatch(shop(methods), body, response));

/** Takes the server's URL, and returns what its last call was given. */
export const CHECKOUT = `
  return cursors.effect("capnweb", { url = ..., calls = {
    { name = "session", method = "login", args = { "ada" } },
    { name = "cart", on = "session", method = "cart" },
    { name = "order", method = "echo", refs = { ["args[1]"] = "cart.items[2].sku", ["args[2]"] = "$id" } },
  } }).order`;
