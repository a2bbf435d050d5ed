// Asking the person for a declared tool or address, and letting them take it back.
// All of it stands outside the frame, where the page can neither press nor cover it.

import { asHostError, HostError, route } from "../lib/api.js";
import { button, fill, h, icon } from "../lib/dom.js";

/** @import { Grant, Send } from "./types.js" */

/** A page chooses when the question appears, so a click that was already on its way must not answer it. */
const ARMING_MS = 600;

/** @param {Grant} grant */
const subject = ({ kind, name, methods = [] }) =>
  kind === "tool" ? name : `${methods.join(", ")} ${name}`.trim();

export class Grants {
  prompt = h("div", { class: "grant-prompt" });
  #listing = h("div", { class: "grants", popover: true, role: "dialog", "aria-label": "Permissions" });
  #opener = button("Permissions", () => this.refresh(), { icon: "shield-check", kind: "quiet" });
  control = h("div", { hidden: true }, this.#opener, this.#listing);
  /** @type {Grant[]} */
  #all = [];
  /** What the page's calls wait for, by grant. @type {Map<string, { grant: Grant } & PromiseWithResolvers<boolean>>} */
  #waiting = new Map();
  /** @type {string | undefined} */
  #asking;
  #listed = "";
  /** Requests take turns, so that an old list never undoes a decision. @type {Promise<unknown>} */
  #requests = Promise.resolve();
  /** @type {Element | null} */
  #focusBefore = null;
  #send;
  #appTitle;

  /**
   * @param {Send} send
   * @param {() => string} appTitle
   */
  constructor(send, appTitle) {
    this.#send = send;
    this.#appTitle = appTitle;
    this.#opener.title = "Permissions";
    this.#opener.popoverTargetElement = this.#listing;
  }

  /**
   * Makes a call. If it lacks a grant, asks for that and makes it again.
   * @template T
   * @param {() => Promise<T>} call
   */
  async around(call) {
    try {
      return await call();
    } catch (error) {
      /** @type {Grant | undefined} */
      const grant = asHostError(error).reply.grant;
      if (!grant) throw error;
      const waiter = this.#waiting.get(grant.id) ?? { grant, ...Promise.withResolvers() };
      this.#waiting.set(grant.id, waiter);
      this.#draw();
      if (await waiter.promise) return call();
      throw new HostError("not-granted", `the user did not allow ${subject(grant)}`);
    }
  }

  /** Drops the questions of a page or a host that is gone. */
  abandon() {
    for (const { reject } of this.#waiting.values()) {
      reject(new HostError("disconnected", "the host is not reachable"));
    }
    this.#waiting.clear();
    this.#draw();
  }

  refresh() {
    return this.#inTurn(async () => {
      const askedBefore = new Set(this.#waiting.keys());
      this.#all = (await this.#send("GET", "/grants")).grants;
      // The person may have answered in another view.
      for (const { id, granted } of this.#all) if (granted && askedBefore.has(id)) this.#settle(id, true);
    }).catch(() => {});
  }

  /** @param {() => Promise<void>} work */
  #inTurn(work) {
    const done = this.#requests.then(work).finally(() => this.#draw());
    this.#requests = done.catch(() => {});
    return done;
  }

  /**
   * @param {string} id
   * @param {boolean} granted
   */
  #settle(id, granted) {
    this.#waiting.get(id)?.resolve(granted);
    this.#waiting.delete(id);
  }

  /**
   * @param {Grant} grant
   * @param {boolean} granted
   * @param {HTMLElement} problem where a failure shows
   */
  #decide({ id }, granted, problem) {
    this.#inTurn(async () => {
      /** @type {Grant} */
      const decided = await this.#send("PUT", route`/grants/${id}`, { granted });
      this.#all = this.#all.map((other) => (other.id === id ? { ...decided, awaited: false } : other));
      this.#settle(id, granted);
    }).catch((error) => {
      const { code, message } = asHostError(error);
      const signIn =
        "This link cannot allow anything. Open the link that “opkit serve” prints, then try again.";
      fill(problem, code === "forbidden" ? signIn : message);
    });
  }

  #draw() {
    const [wanted] = [
      ...[...this.#waiting.values()].map(({ grant }) => grant),
      ...this.#all.filter(({ awaited }) => awaited),
    ];
    if (wanted?.id !== this.#asking) this.#ask(wanted);

    const listed = JSON.stringify(this.#all);
    if (listed === this.#listed) return;
    this.#listed = listed;
    this.control.hidden = this.#all.length === 0;
    const problem = h("p", { class: "failure", role: "alert" });
    fill(this.#listing, ...this.#all.map((grant) => this.#row(grant, problem)), problem);
  }

  /** @param {Grant | undefined} grant */
  #ask(grant) {
    const hadFocus = this.prompt.contains(document.activeElement);
    if (!this.#asking) this.#focusBefore = document.activeElement;
    this.#asking = grant?.id;
    if (!grant) {
      fill(this.prompt);
      if (hadFocus && this.#focusBefore instanceof HTMLElement) this.#focusBefore.focus();
      return;
    }

    const problem = h("p", { class: "failure", role: "alert" });
    const refuse = button("Don’t allow", () => this.#decide(grant, false, problem));
    refuse.dataset.grant = "refuse";
    const allow = button("Allow", () => this.#decide(grant, true, problem), {
      kind: "primary",
      disabled: true,
    });
    setTimeout(() => allow.removeAttribute("disabled"), ARMING_MS);

    const verb = grant.kind === "tool" ? "use the tool" : "reach";
    const question = h("strong", {}, `Let ${this.#appTitle()} ${verb} `, h("code", {}, subject(grant)), "?");
    const reason = h("p", {}, `Its reason: “${grant.reason}”`);
    /** @param {KeyboardEvent} event */
    const onkeydown = ({ key }) => key === "Escape" && refuse.click();
    const card = h(
      "div",
      { role: "alertdialog", "aria-label": question.textContent, tabindex: -1, onkeydown },
      icon("shield-alert"),
      h("div", {}, question, reason, problem),
      refuse,
      allow,
    );
    fill(this.prompt, card);
    // The card itself takes the focus, so that a key meant for the app presses nothing.
    card.focus();
  }

  /**
   * @param {Grant} grant
   * @param {HTMLElement} problem
   */
  #row(grant, problem) {
    const { id, granted, expiresAt, reason } = grant;
    const until = new Date(expiresAt ?? 0).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const revoke = button("Revoke", () => this.#decide(grant, false, problem), { kind: "danger", key: id });
    revoke.ariaLabel = `Revoke ${grant.name}`;
    const state = granted ? `Allowed until ${until}` : "Not allowed: asks when it is needed";
    const about = h("div", {}, h("code", {}, subject(grant)), h("p", {}, reason), h("small", {}, state));
    return h("div", { "data-tone": granted ? "good" : "muted" }, about, granted && revoke);
  }
}
