// What the dev server knows for the inspector, the same in every tab that has it open.

import { request } from "/shell/lib/api.js";

/**
 * @typedef {object} Verification
 * @property {{ message: string, done?: number, total?: number } | null} progress
 * @property {Report | null} report null while it runs
 *
 * @typedef {object} Report
 * @property {boolean} ok
 * @property {import("/shell/lib/types.js").Diagnostic[]} diagnostics
 * @property {{ id: string, status: string }[]} [cases]
 *
 * @typedef {{ slow_replies: boolean, failing_model: boolean }} Switches
 * @typedef {{ switches: Switches, verification: Verification | null }} Status
 * @typedef {(watcher: (status: Status) => void) => void} Watch
 */

/**
 * @param {import("/shell/view/view.js").View} view
 * @returns {Watch}
 */
export function watchStatus(view) {
  /** @type {((status: Status) => void)[]} */
  const watchers = [];
  view.on("inspector", (status) => {
    for (const watcher of watchers) watcher(status);
  });
  // The answer comes as an event too, so that it cannot overtake a newer one.
  view.on("connection", ({ connected }) => {
    if (connected) request("POST", "/api/inspector/announce").catch(() => {});
  });
  return (watcher) => watchers.push(watcher);
}
