// What a view has told its page so far, so that after a reconnect it can tell the rest.

import { request, route } from "../lib/api.js";
import { EVENTS_PER_REPLY, isLive } from "../lib/run.js";

/** @import { HostEvent, Run, RunEvent, StoredDocument } from "../lib/types.js" */

export class History {
  /** @type {Map<string, { sequence: number, ended: boolean }>} */
  #runs = new Map();
  /** @type {number | undefined} */
  #version;
  /** Events that arrive during a replay wait here, to keep their order. @type {HostEvent[] | null} */
  #waiting = null;
  #since = Date.now();
  #instanceId;
  #emit;

  /**
   * @param {string} instanceId
   * @param {Emit} emit
   */
  constructor(instanceId, emit) {
    this.#instanceId = instanceId;
    this.#emit = emit;
  }

  /** @param {Run} run */
  sawRun(run) {
    if (!this.#runs.has(run.id)) this.#runs.set(run.id, { sequence: 0, ended: !isLive(run.status) });
  }

  /** @param {StoredDocument} document */
  sawState({ version }) {
    this.#version = version;
  }

  /** Passes a pushed event on to the page. @param {HostEvent} event */
  forward(event) {
    if (this.#waiting) this.#waiting.push(event);
    else if (event.type === "state") this.#tellState(event);
    else if (event.type === "run") this.#tellRun(event.run, event.event);
  }

  /**
   * Tells the page what happened while the socket was down.
   * @param {boolean} stores whether the app may read its state
   * @param {AbortSignal} signal
   */
  async replay(stores, signal) {
    /** @type {HostEvent[]} */
    const waiting = [];
    this.#waiting = waiting;
    const instance = route`/api/application-instances/${this.#instanceId}`;
    try {
      /** @type {[{ runs: Run[] }, StoredDocument | null]} */
      const [{ runs }, state] = await Promise.all([
        request("GET", `${instance}/runs`, { signal }),
        stores ? request("GET", `${instance}/state`, { signal }) : null,
      ]);
      if (state && state.version !== this.#version) this.#tellState(state);
      for (const run of runs.reverse()) {
        const missed = !this.#runs.has(run.id) && new Date(run.created_at).getTime() >= this.#since;
        if (missed) this.#runs.set(run.id, { sequence: 0, ended: false });
      }
      for (const [id, told] of this.#runs) {
        if (!told.ended) await this.#replayRun(id, told, signal);
      }
    } finally {
      if (this.#waiting === waiting) this.#waiting = null;
      for (const event of waiting) {
        if (event.type !== "state" || event.version > (this.#version ?? -1)) this.forward(event);
      }
    }
  }

  /**
   * @param {string} id
   * @param {{ sequence: number, ended: boolean }} told
   * @param {AbortSignal} signal
   */
  async #replayRun(id, told, signal) {
    for (let more = true; more; ) {
      const path = route`/api/application-runs/${id}?instance=${this.#instanceId}&after=${told.sequence}`;
      /** @type {Run & { events: RunEvent[] }} */
      const { events, ...run } = await request("GET", path, { signal });
      for (const event of events) this.#tellRun(run, event);
      more = events.length >= EVENTS_PER_REPLY;
      told.ended = !more && !isLive(run.status);
    }
  }

  /** @param {StoredDocument} document */
  #tellState({ version, value }) {
    this.#version = version;
    this.#emit("state", { version, value });
  }

  /**
   * @param {Run} run
   * @param {RunEvent} event
   */
  #tellRun(run, event) {
    const told = this.#runs.get(run.id) ?? { sequence: 0, ended: false };
    this.#runs.set(run.id, told);
    if (event.sequence <= told.sequence) return;
    told.sequence = event.sequence;
    told.ended = event.type === "status" && !isLive(event.status);
    this.#emit("run", { run, event });
  }
}
