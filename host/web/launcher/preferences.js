// The tabs and theme, kept by the host so that they come back on any port and in any browser.

import { request } from "../lib/api.js";

/**
 * @typedef {object} Preferences
 * @property {import("../lib/theme.js").Theme} [theme]
 * @property {import("./tabs.js").Place[]} tabs
 * @property {number} [front] the index of the tab in front, if one is
 */

const PATH = "/api/shell/preferences";
let stored = "";
let writes = Promise.resolve();

/** @returns {Promise<Preferences>} */
export async function loadPreferences() {
  return request("GET", PATH);
}

/** Writes take turns. One that fails is made up for by the next. @param {Preferences} preferences */
export function storePreferences(preferences) {
  const text = JSON.stringify(preferences);
  if (text === stored) return;
  stored = text;
  writes = writes.then(async () => {
    if (text !== stored) return;
    await request("PUT", PATH, { body: preferences, keepalive: true }).catch(() => {
      if (text === stored) stored = "";
    });
  });
}
