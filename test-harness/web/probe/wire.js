// The frame's port, with a queue in each direction. Nothing crosses it unless this moves it.

import { passTime } from "./clock.js";

/**
 * @typedef {{type: string, id?: number, method?: string, args?: any[], value?: any, code?: string,
 *   message?: string}} PortMessage
 * @typedef {{at: "unsent" | "reply", nth: number} | {at: "slow-load" | "failing-load"}} Hold
 * @typedef {{method: string, args: unknown[], reply?: unknown, changes: boolean, refusal?: string,
 *   byTimer: boolean}} CallRecord
 */

const ABOUT_RUNS = ["run", "cancel", "answer", "agent.run", "agent.cancel"];
const CHANGING = ["save", "tools.call", "net.fetch", ...ABOUT_RUNS];
const HOST_AWAY = { type: "refusal", code: "disconnected", message: "the host cannot be reached" };

const post = MessagePort.prototype.postMessage;
const readBlob = Blob.prototype.text;

export class Wire {
  /** @type {PortMessage[]} */
  #outbox = [];
  /** @type {PortMessage[]} */
  #inbox = [];
  /** @type {MessagePort | undefined} */
  #port;
  /** @type {{id: number | undefined, resolve: (answer: PortMessage) => void} | undefined} */
  #awaited;
  /** @type {Hold | null} */
  #hold = null;
  #changesSinceHold = 0;
  /** Which queue stands still. @type {"out" | "in" | null} */
  held = null;
  /** The calls made since these were last taken. @type {CallRecord[]} */
  calls = [];
  /** @type {Promise<void>} */
  connected;

  constructor() {
    this.connected = new Promise((resolve) => {
      /** @param {MessageEvent} event */
      const adopt = ({ data, ports: [port] }) => {
        if (data?.opkit !== "port" || !port) return;
        this.#port = port;
        port.postMessage = (message) => void (message?.type === "call" && this.#outbox.push(message));
        port.addEventListener("message", (event) => event.isTrusted && this.#receive(event));
        resolve();
      };
      addEventListener("message", adopt, true);
    });
  }

  /** @param {MessageEvent<PortMessage>} event */
  #receive(event) {
    event.stopImmediatePropagation();
    if (event.data.id !== undefined && event.data.id === this.#awaited?.id) this.#awaited.resolve(event.data);
    else this.#inbox.push(event.data);
  }

  /**
   * @param {PortMessage} message
   * @returns {Promise<PortMessage>}
   */
  #ask(message) {
    return new Promise((resolve) => {
      this.#awaited = { id: message.id, resolve };
      Reflect.apply(post, this.#port, [message]);
    });
  }

  /**
   * Resolves once every event that the host has published is in the inbox.
   * @param {"events" | "down" | "up"} until
   */
  sync(until) {
    return this.#ask({ type: "sync", id: -1, method: until });
  }

  /** @param {Hold | null} hold */
  arm(hold) {
    this.#hold = hold;
    this.#changesSinceHold = 0;
  }

  /** @param {boolean} repliesLost whether the host died with the held replies undelivered */
  release(repliesLost) {
    this.held = this.#hold = null;
    if (repliesLost)
      this.#inbox = this.#inbox.map((m) => (m.id === undefined ? m : { ...HOST_AWAY, id: m.id }));
  }

  /**
   * Makes the page's next call, and says whether there was one.
   * @param {boolean} byTimer
   */
  async sendNext(byTimer) {
    const call = this.#outbox[0];
    if (!call || this.held === "out") return false;
    const { id, method = "", args = [] } = call;
    const at = this.#holdFor(method);
    if (at === "unsent") {
      this.held = "out";
      return false;
    }
    this.#outbox.shift();
    const answer = at === "failing-load" ? { ...HOST_AWAY, id } : await this.#ask(call);
    if (CHANGING.includes(method)) await this.sync("events");
    this.#inbox.push(answer);
    if (at === "reply" || at === "slow-load") this.held = "in";
    this.calls.push({
      method,
      args: method === "download" ? [args[0], await Reflect.apply(readBlob, args[1], [])] : args,
      reply: ABOUT_RUNS.includes(method) ? answer.value : undefined,
      changes: CHANGING.includes(method),
      refusal: answer.message,
      byTimer,
    });
    return true;
  }

  /** @param {string} method */
  #holdFor(method) {
    const hold = this.#hold;
    if (!hold) return null;
    if (CHANGING.includes(method)) this.#changesSinceHold += 1;
    const applies = "nth" in hold ? this.#changesSinceHold === hold.nth : method === "load";
    if (applies) this.#hold = null;
    return applies ? hold.at : null;
  }

  /** Hands the page its next reply or event, and says whether there was one. */
  deliverNext() {
    const data = this.held === "in" ? undefined : this.#inbox.shift();
    if (!data) return false;
    passTime(1);
    this.#port?.dispatchEvent(new MessageEvent("message", { data }));
    return true;
  }

  /** Whether one of the calls not yet taken may have changed something on the host. */
  hasChanged() {
    return this.calls.some((call) => call.changes);
  }
}
