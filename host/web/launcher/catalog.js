// The launcher's copy of the catalog, kept fresh by the host's events.

import { asHostError, request } from "../lib/api.js";
import { subscribe } from "../lib/events.js";

/** @import { Application, HostEvent } from "../lib/types.js" */

export class Catalog {
  /** In launcher order, with uninstalled apps whose data is kept. @type {Application[] | null} */
  applications = null;
  /** Why the list may be out of date. @type {import("../lib/api.js").HostError | null} */
  problem = null;
  /** @type {Set<() => void>} */
  #watchers = new Set();
  /** @type {Set<(event: HostEvent) => void>} */
  #listeners = new Set();
  #refreshes = Promise.resolve(true);

  constructor() {
    subscribe({
      only: ["catalog", "install", "methods", "run"],
      probe: () => this.refresh(),
      onConnection: (connected) => {
        void this.refresh();
        if (connected) this.#announce({ type: "ready" });
      },
      onEvent: (event) => (event.type === "catalog" ? void this.refresh() : this.#announce(event)),
    });
  }

  /** @param {string} id */
  find(id) {
    return this.applications?.find((application) => application.id === id);
  }

  /** Calls `watcher` whenever the list or the problem changes. @param {() => void} watcher */
  watch(watcher) {
    this.#watchers.add(watcher);
  }

  /** Other events, and `ready` after each gap in them. @param {(event: HostEvent) => void} listener */
  listen(listener) {
    this.#listeners.add(listener);
  }

  /** Resolves with whether the host answered. Refreshes take turns, so the newest answer stands. */
  refresh() {
    this.#refreshes = this.#refreshes.then(async () => {
      const before = this.#fingerprint();
      try {
        this.applications = (await request("GET", "/api/applications?all=true")).applications;
        this.problem = null;
      } catch (error) {
        this.problem = asHostError(error);
      }
      if (this.#fingerprint() !== before) for (const watcher of this.#watchers) watcher();
      return this.problem === null;
    });
    return this.#refreshes;
  }

  #fingerprint() {
    return JSON.stringify([this.applications, this.problem?.code]);
  }

  /** @param {HostEvent} event */
  #announce(event) {
    for (const listener of this.#listeners) listener(event);
  }
}
