// The sandboxed frame of an app, and the port of the document inside it.

import { asHostError, HostError } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { appearance } from "../lib/theme.js";

// The bridge counts too, but it runs in the page's own realm.
const MAX_PENDING = 64;
/** How long a frame may be without its entry before the person is told. */
const DEPARTURE_MS = 300;

/**
 * @typedef {object} FrameOwner
 * @property {Promise<unknown>} ready the port is handed over once this resolves
 * @property {(method: string, args: unknown[]) => Promise<unknown>} call
 * @property {(event: "load" | "unload" | "left" | "page-error" | "message", detail?: unknown) => void} emit
 */

/** The path that this document's `frame-src` has been narrowed to. @type {string | undefined} */
let framable;

/**
 * Lets this document frame one app's files and nothing else, which also stops the app from
 * navigating its frame elsewhere. The path holds a secret, so the page's own header cannot name it.
 * @param {URL} url `/apps/{token}/{digest}/{entry}`
 */
function narrowFrameSource(url) {
  const path = `${url.origin}${url.pathname.split("/", 3).join("/")}/`;
  // A policy can only be tightened, so another path takes another document.
  if (framable && framable !== path) location.reload();
  if (framable) return;
  framable = path;
  const policy = { "http-equiv": "Content-Security-Policy", content: `frame-src ${path}` };
  document.head.append(h("meta", policy));
}

export class Frame {
  /** @type {MessagePort | null} */
  #port = null;
  /** Loads less greetings. A browser reports a document's two in either order. */
  #unexplainedLoads = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #departure;
  #removal = new AbortController();
  #url;
  #owner;

  /**
   * @param {string} uiUrl
   * @param {string} title
   * @param {FrameOwner} owner
   */
  constructor(uiUrl, title, owner) {
    this.#url = new URL(uiUrl, location.href);
    this.#owner = owner;
    narrowFrameSource(this.#url);
    this.element = h("iframe", {
      sandbox: "allow-scripts",
      allow: "clipboard-write *",
      title,
      src: this.#url.href,
      onload: () => this.#loaded(),
    });
    addEventListener("message", (event) => this.#heard(event), { signal: this.#removal.signal });
  }

  get connected() {
    return this.#port !== null;
  }

  /**
   * @param {ToPage} message
   * @param {Transferable[]} [transfer]
   */
  post(message, transfer = []) {
    this.#port?.postMessage(message, transfer);
  }

  remove() {
    this.#removal.abort();
    this.#closePort();
    this.element.remove();
  }

  #closePort() {
    clearTimeout(this.#departure);
    if (!this.#port) return;
    this.#port.close();
    this.#port = null;
    this.#owner.emit("unload");
  }

  #depart() {
    this.#closePort();
    this.#departure = setTimeout(() => this.#owner.emit("left"), DEPARTURE_MS);
  }

  #loaded() {
    this.#unexplainedLoads += 1;
    if (this.#unexplainedLoads > 0) this.#depart();
  }

  /** @param {MessageEvent} event */
  async #heard({ source, data }) {
    if (!source || source !== this.element.contentWindow) return;
    if (data?.opkit !== "hello") return this.#owner.emit("message", data);

    // The entry may reload itself. Any other document in the frame is unexpected, and gets no port.
    this.#closePort();
    this.#unexplainedLoads -= 1;
    if (data.path !== this.#url.pathname) return this.#owner.emit("left");
    await this.#owner.ready;
    if (this.#removal.signal.aborted) return;

    const { port1, port2 } = new MessageChannel();
    this.#closePort();
    this.#port = port1;
    this.#serve(port1);
    const handover = { opkit: "port", appearance: appearance() };
    this.element.contentWindow?.postMessage(handover, "*", [port2]);
    this.#owner.emit("load");
  }

  /** @param {MessagePort} port */
  #serve(port) {
    let pending = 0;
    /** @param {ToPage} message */
    const reply = (message) => port.postMessage(message);

    /** @param {MessageEvent<FromPage | null>} event */
    port.onmessage = async ({ data: message }) => {
      if (message?.type === "error") this.#owner.emit("page-error", message.error);
      if (message?.type === "leaving" && port === this.#port) this.#depart();
      if (message?.type !== "call") return;

      const { id, method, args } = message;
      pending += 1;
      try {
        if (pending > MAX_PENDING) {
          throw new HostError("too-many-calls", `a page may have ${MAX_PENDING} calls pending`);
        }
        reply({ type: "reply", id, value: await this.#owner.call(method, args) });
      } catch (error) {
        const refusal = asHostError(error);
        reply({ type: "refusal", id, code: refusal.code, message: refusal.message });
      } finally {
        pending -= 1;
      }
    };
  }
}
