// One of the instance's sessions, as it was stored and as it goes on.

import { asHostError, route } from "../lib/api.js";
import { button, fill, h, placeholder } from "../lib/dom.js";
import { TurnView } from "./turn.js";

/** @import { AgentEvent, Send, Session, Turn } from "./types.js" */

/** A full reply means that earlier turns may exist. */
const TURNS_PER_REPLY = 50;

export class Transcript {
  /** @type {string | undefined} */
  #sessionId;
  /** @type {Map<string, TurnView>} */
  #turns = new Map();
  /** Events that come while turns are fetched are applied on top of them. @type {AgentEvent[] | null} */
  #waiting = null;
  /** @type {Promise<unknown>} */
  #loads = Promise.resolve();
  #sessions = h("select", { "aria-label": "Session", hidden: true });
  #earlier = h("div", { class: "earlier" });
  #list = h("div", { role: "log", "aria-label": "Conversation" });
  #empty = placeholder({
    icon: "messages-square",
    title: "Nothing said yet",
    detail: "Point at something in the app, and ask.",
  });
  // Laid out from the bottom, so that the browser keeps the newest text in sight as it grows.
  #scroller = h("div", { class: "scroller" }, h("div", {}, this.#earlier, this.#list, this.#empty));
  element = h("section", { class: "transcript" }, this.#sessions, this.#scroller);
  #expecting = false;
  #send;
  #redraft;

  /**
   * @param {Send} send
   * @param {(text: string) => void} redraft puts a message back in the text box
   */
  constructor(send, redraft) {
    this.#send = send;
    this.#redraft = redraft;
    this.#sessions.addEventListener("change", () => this.turnTo(this.#sessions.value));
  }

  /**
   * Shows that session, or else the one shown so far, or else the newest. Loads take turns.
   * @param {string} [sessionId]
   */
  load(sessionId) {
    const loaded = this.#loads.then(() => this.#load(sessionId));
    this.#loads = loaded.catch(() => {});
    return loaded;
  }

  /** @param {string} sessionId */
  turnTo(sessionId) {
    if (sessionId !== this.#sessionId) this.load(sessionId).catch((error) => this.#complain(error));
  }

  /** The person has just spoken, so the turn that follows is brought into sight. */
  expectTurn() {
    this.#expecting = true;
  }

  /** @param {AgentEvent} event */
  apply(event) {
    if (this.#waiting) return void this.#waiting.push(event);
    if (event.sessionId !== this.#sessionId) {
      if (!this.#sessionId && event.type === "turn-queued") this.turnTo(event.sessionId);
      return;
    }
    if (event.type === "turn-queued" && !this.#turns.has(event.turnId)) {
      const { sessionId, turnId, displayText } = event;
      this.#list.append(this.#adopt({ sessionId, turnId, displayText, status: "running", parts: [] }));
      if (this.#expecting) this.#list.lastElementChild?.scrollIntoView({ block: "nearest" });
      this.#expecting = false;
    }
    this.#turns.get(event.turnId)?.apply(event);
  }

  /** @param {string | undefined} wanted */
  async #load(wanted) {
    /** @type {AgentEvent[]} */
    const waiting = [];
    this.#waiting = waiting;
    try {
      /** @type {{ sessions: Session[] }} */
      const { sessions } = await this.#send("GET", "/sessions");
      const id = wanted ?? this.#sessionId ?? sessions.at(-1)?.sessionId;
      if (!id) return;
      const turns = await this.#fetchTurns(id);
      this.#sessionId = id;
      this.#turns.clear();
      fill(this.#list);
      this.#prepend(turns);

      const options = sessions.map(({ sessionId, sessionName, appDataWorkspace }) =>
        h("option", { value: sessionId, selected: sessionId === id }, sessionName || appDataWorkspace),
      );
      fill(this.#sessions, ...options);
      this.#sessions.hidden = options.length < 2;
    } finally {
      this.#waiting = null;
      for (const event of waiting) this.apply(event);
    }
  }

  /**
   * @param {string} sessionId
   * @param {string} [before]
   * @returns {Promise<Turn[]>} oldest first
   */
  async #fetchTurns(sessionId, before) {
    const query = before ? route`?before=${before}` : "";
    return (await this.#send("GET", route`/sessions/${sessionId}/turns` + query)).turns;
  }

  /** @param {Turn[]} turns */
  #prepend(turns) {
    const fresh = turns.filter(({ turnId }) => !this.#turns.has(turnId));
    this.#list.prepend(...fresh.map((turn) => this.#adopt(turn)));
    this.#empty.hidden = this.#turns.size > 0;
    const [first] = turns;
    const more = first && turns.length >= TURNS_PER_REPLY;
    fill(
      this.#earlier,
      more && button("Show earlier messages", () => this.#showEarlier(first), { kind: "quiet" }),
    );
  }

  /** @param {Turn} first */
  async #showEarlier({ sessionId, turnId }) {
    try {
      const turns = await this.#fetchTurns(sessionId, turnId);
      if (sessionId === this.#sessionId) this.#prepend(turns);
    } catch (error) {
      this.#complain(error);
    }
  }

  /** @param {Turn} turn */
  #adopt(turn) {
    const path = route`/sessions/${turn.sessionId}/turns/${turn.turnId}/cancel`;
    const stop = () => this.#send("POST", path).catch((error) => this.#complain(error));
    const shown = new TurnView(turn, { stop, redraft: this.#redraft });
    this.#turns.set(turn.turnId, shown);
    this.#empty.hidden = true;
    return shown.element;
  }

  /** The view has its own notice for a host that is down. @param {unknown} error */
  #complain(error) {
    const { code, message } = asHostError(error);
    if (code !== "disconnected") this.#list.append(h("p", { class: "failure", role: "alert" }, message));
  }
}
