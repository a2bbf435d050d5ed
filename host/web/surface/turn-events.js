// The agent's events on their way to the page, which hears of each turn's end exactly once.

import { route } from "../lib/api.js";
import { isLive } from "../lib/run.js";

/** @import { AgentEvent, Send, Turn } from "./types.js" */

const ENDINGS = ["turn-completed", "turn-failed", "turn-cancelled"];

export class TurnEvents {
  /** Sessions by the id of each turn that has not ended. @type {Map<string, string>} */
  #live = new Map();
  /** @type {Set<string>} */
  #ended = new Set();
  #send;
  #tell;

  /**
   * @param {Send} send
   * @param {(event: AgentEvent) => void} tell
   */
  constructor(send, tell) {
    this.#send = send;
    this.#tell = tell;
  }

  /** @param {{ sessionId: string, turnId: string }} turn */
  follow({ sessionId, turnId }) {
    if (!this.#ended.has(turnId)) this.#live.set(turnId, sessionId);
  }

  /** @param {AgentEvent} event */
  forward(event) {
    if (this.#ended.has(event.turnId)) return;
    this.follow(event);
    if (ENDINGS.includes(event.type)) {
      this.#live.delete(event.turnId);
      this.#ended.add(event.turnId);
    }
    if (event.type !== "turn-queued") this.#tell(event);
  }

  /** Tells the page of the turns that ended while the socket was down. */
  async replay() {
    for (const [turnId, sessionId] of [...this.#live]) {
      /** @type {Turn} */
      const {
        status,
        text = "",
        error,
      } = await this.#send("GET", route`/sessions/${sessionId}/turns/${turnId}`);
      const ids = { sessionId, turnId };
      if (status === "completed") this.forward({ ...ids, type: "turn-completed", text });
      else if (status === "cancelled") this.forward({ ...ids, type: "turn-cancelled" });
      else if (!isLive(status)) this.forward({ ...ids, type: "turn-failed", error: error ?? status });
    }
  }
}
