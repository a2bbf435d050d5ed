// A view: one instance of an app in a sandboxed frame, connected to the host for as long as it can be.

import { asHostError, HostError, request, route } from "../lib/api.js";
import { banner, fill, h, placeholder } from "../lib/dom.js";
import { subscribe } from "../lib/events.js";
import { appearance, onThemeChange } from "../lib/theme.js";
import { pageCalls } from "./calls.js";
import { Frame } from "./frame.js";
import { History } from "./history.js";
import { noticeFor, preparationNotice } from "./notices.js";

/** @import { HostEvent, Opened } from "../lib/types.js" */

/**
 * Shows an instance inside `parent`. A document can hold views of one app only.
 * @param {HTMLElement} parent
 * @param {string} instanceId
 * @param {{ follow?: boolean }} [options] with `follow`, the page's calls always go to the newest
 *   version, as hot updates need; without it a replaced version is told to reopen
 */
export function mountView(parent, instanceId, { follow = false } = {}) {
  return new View(parent, instanceId, follow);
}

export class View {
  /** What the host last said about the instance. @type {Opened | null} */
  opened = null;
  /** Awaited before each reply to the page. @type {() => unknown} */
  beforeReply = () => {};
  /** @type {HostError | null} */
  #refusal = null;
  /** @type {Frame | null} */
  #frame = null;
  /** The version that the frame's calls belong to. @type {string | undefined} */
  #digest;
  #left = false;
  /** Unknown until the socket's first attempt has settled. @type {boolean | undefined} */
  #online;
  #attempted = Promise.withResolvers();
  #outage = new AbortController();
  #life = new AbortController();
  #lookups = Promise.resolve(true);
  #listeners = new EventTarget();
  #notice = h("div", { class: "view-notice" });
  #noticeShown = "";
  /** Set once the app is known to declare permissions. @type {Promise<{ replay: () => Promise<unknown> } | undefined> | undefined} */
  #surface;
  #follow;
  #binding;
  #history;
  #events;

  /**
   * @param {HTMLElement} parent
   * @param {string} instanceId
   * @param {boolean} follow
   */
  constructor(parent, instanceId, follow) {
    this.instanceId = instanceId;
    this.element = parent.appendChild(h("div", { class: "view" }, this.#notice));
    this.#follow = follow;
    this.#history = new History(instanceId, (event, detail) => this.tell(event, detail));
    this.#binding = {
      instanceId,
      digest: () => this.#digest,
      signal: () => this.#outage.signal,
      history: this.#history,
    };
    /** What the page may call, by name. */
    this.calls = pageCalls(this.#binding);
    this.#events = subscribe({
      instance: instanceId,
      signal: this.#life.signal,
      probe: () => this.rebind(),
      onConnection: (connected) => (connected ? this.#connected() : this.#disconnected()),
      onEvent: (event) => this.#received(event),
    });

    let { themeMode } = appearance();
    onThemeChange(() => {
      if (themeMode !== appearance().themeMode) this.tell("appearance", appearance());
      ({ themeMode } = appearance());
    }, this.#life.signal);
    void this.rebind();
    this.#render();
  }

  /**
   * Listens for `load` and `unload` (a document got or lost its port), `opened`, `connection`, `page-error`, `message`
   * (posted by the frame), `reply` (to a call of the page), or a host event by its type.
   * A listener that comes late still hears how `opened` and `connection` stand.
   * @param {string} event
   * @param {(detail: any) => void} listener
   */
  on(event, listener) {
    /** @param {Event} heard */
    const relay = (heard) => listener(/** @type {CustomEvent} */ (heard).detail);
    this.#listeners.addEventListener(event, relay, { signal: this.#life.signal });
    if (event === "opened" && this.opened) queueMicrotask(() => listener(this.opened));
    if (event === "connection" && this.#online) queueMicrotask(() => listener({ connected: true }));
    return () => this.#listeners.removeEventListener(event, relay);
  }

  /** Whether a document in the frame holds a port. */
  get attached() {
    return this.#frame?.connected ?? false;
  }

  /** Fires an event at the page's `openprogramApp.on` listeners. @type {Emit} */
  tell(event, detail) {
    this.#frame?.post({ type: "event", event, detail });
  }

  /**
   * Runs a classic script in the page. It finds its end of the channel in `currentScript.port`.
   * @param {string} source
   */
  inject(source) {
    const { port1, port2 } = new MessageChannel();
    this.#frame?.post({ type: "script", source }, [port2]);
    return port1;
  }

  /** Leaves nothing behind: no frame, socket, timer, listener or request. */
  dispose() {
    this.#life.abort();
    this.#outage.abort();
    this.#frame?.remove();
    this.element.remove();
  }

  /** Loads the newest version in a new frame. */
  reload() {
    return this.#lookUp(true);
  }

  /** Asks the host about the instance again, keeping the frame. Resolves with whether it is there. */
  rebind() {
    return this.#lookUp(false);
  }

  /** Lookups take turns, so that an older answer never overrules a newer one. @param {boolean} reload */
  #lookUp(reload) {
    this.#lookups = this.#lookups.then(async () => {
      try {
        const path = route`/api/application-instances/${this.instanceId}`;
        this.#show(await request("GET", path, { signal: this.#life.signal }), reload);
        return true;
      } catch (error) {
        const refusal = asHostError(error);
        if (refusal.code !== "disconnected") this.#refuse(refusal);
        return false;
      } finally {
        this.#render();
      }
    });
    return this.#lookups;
  }

  /**
   * @param {Opened} opened
   * @param {boolean} reload
   */
  #show(opened, reload) {
    if (this.#life.signal.aborted) return;
    this.opened = opened;
    this.#refusal = null;
    if (Object.keys(opened.application.permissions ?? {}).length > 0) this.#surface ??= this.#attachSurface();
    const fresh = reload || !this.#frame;
    if (fresh || this.#follow) this.#digest = opened.application.digest;
    if (fresh) {
      this.#frame?.remove();
      this.#left = false;
      this.#frame = new Frame(opened.ui_url, opened.application.title, {
        ready: Promise.all([this.#attempted.promise, this.#surface]),
        call: (method, args) => this.#call(method, args),
        emit: (event, detail) => {
          if (event === "load" || event === "left") this.#left = event === "left";
          this.#render();
          this.announce(event, detail);
        },
      });
      this.element.append(this.#frame.element);
    }
    this.announce("opened", opened);
  }

  async #attachSurface() {
    const { attachSurface } = await import("../surface/surface.js");
    return this.#life.signal.aborted ? undefined : attachSurface(this, this.#binding);
  }

  /** @param {HostError} refusal */
  #refuse(refusal) {
    // A passing fault of the host is no reason to throw away what someone has typed.
    if (this.#frame && !isRevocation(refusal)) return;
    this.#refusal = refusal;
    this.#frame?.remove();
    this.#frame = null;
  }

  /**
   * @param {string} method
   * @param {unknown[]} args
   */
  async #call(method, args) {
    const call = Object.hasOwn(this.calls, method) ? this.calls[method] : undefined;
    if (!call) throw new HostError("not-declared", `${method}() needs \`permissions\` in application.json`);
    if (!this.#online) this.#events.retryNow();
    try {
      const value = await call(...args).catch(async (error) => {
        const outdated = asHostError(error).code === "stale" && (await this.rebind());
        if (outdated && this.#follow) return call(...args);
        throw error;
      });
      this.announce("reply", { method, args, value });
      return value;
    } finally {
      await this.beforeReply();
    }
  }

  async #connected() {
    const { signal } = this.#outage;
    if (this.#online === false) {
      // Events flow again from here on; whatever changed before has to be fetched.
      const stores = this.opened?.application.capabilities.includes("storage.app") ?? false;
      const surface = this.#surface?.then((attached) => attached?.replay());
      await Promise.allSettled([this.#history.replay(stores, signal), surface, this.rebind()]);
      if (signal.aborted) return;
    }
    this.#setOnline(true);
  }

  #disconnected() {
    this.#outage.abort();
    this.#outage = new AbortController();
    this.#setOnline(false);
  }

  /** @param {boolean} connected */
  #setOnline(connected) {
    if (this.#online === connected) return;
    this.#online = connected;
    this.#attempted.resolve(undefined);
    this.#render();
    this.tell("connection", { connected });
    this.announce("connection", { connected });
  }

  /** @param {HostEvent} event */
  #received(event) {
    if ("instance_id" in event && event.instance_id !== this.instanceId) return;
    if (event.type === "state" || event.type === "run") this.#history.forward(event);
    else if (event.type === "catalog" || event.type === "closed") void this.rebind();
    else if (event.type === "dev") this.tell("dev", event);
    this.announce(event.type, event);
  }

  /** Fires an event at the view's own listeners. @type {Emit} */
  announce(event, detail) {
    this.#listeners.dispatchEvent(new CustomEvent(event, { detail }));
  }

  async #prepare() {
    const path = route`/api/applications/${this.opened?.application.id ?? ""}/prepare`;
    // Whatever came of it, the lookup shows the state that the app is in now.
    await request("POST", path, { body: {} }).catch(() => {});
    await this.rebind();
  }

  /** @returns {import("./notices.js").Phase} */
  #phase() {
    if (this.#refusal) return isRevocation(this.#refusal) ? "closed" : "failed";
    if (this.#online === false) return "disconnected";
    if (this.#left) return "left";
    if (!this.attached) return "opening";
    return this.#digest === this.opened?.application.digest ? "connected" : "stale";
  }

  #render() {
    if (this.#life.signal.aborted) return;
    const phase = this.#phase();
    document.documentElement.dataset.view = phase;
    const notice =
      noticeFor(phase, this.#refusal, () => this.reload()) ??
      preparationNotice(this.opened?.application.preparation, () => this.#prepare());
    const shown = JSON.stringify([notice, this.#frame !== null]);
    if (shown === this.#noticeShown) return;
    this.#noticeShown = shown;
    fill(this.#notice, notice && (this.#frame ? banner(notice) : placeholder(notice)));
  }
}

/** @param {HostError} refusal */
function isRevocation({ status, code }) {
  return status === 401 || code === "disabled" || code === "not-found";
}
