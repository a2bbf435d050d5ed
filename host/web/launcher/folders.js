// Choosing a folder on the host's machine, which a browser's own picker cannot name.

import { request, route } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { field } from "../lib/forms.js";

/** @typedef {{ path: string, parent: string | null, folders: { name: string, path: string }[], more: boolean }} Listing */

/**
 * @param {string} typed
 * @returns {Promise<Listing>}
 */
const list = (typed) => request("GET", route`/api/shell/folders?path=${typed}`);

/** @param {string} path */
export const folderName = (path) => path.split("/").findLast(Boolean) ?? path;

/**
 * A path field above the folders that continue what it holds.
 * @param {string} label
 * @param {string} [help]
 */
export function folderField(label, help) {
  const input = h("input", { required: true, autofocus: true, spellcheck: "false" });
  input.autocomplete = "off";
  const choices = h("div", { class: "folders", role: "group", "aria-label": "Folders" });

  /** @param {string} path */
  function enter(path) {
    input.value = path;
    input.focus();
    void suggest();
  }

  async function suggest() {
    const typed = input.value;
    const listing = await list(typed).catch(() => null);
    if (typed !== input.value) return;
    const { parent, folders = [], more } = listing ?? {};
    fill(
      choices,
      parent && button("Up", () => enter(parent), { icon: "corner-left-up", kind: "quiet" }),
      ...folders.map(({ name, path }) => button(name, () => enter(path), { icon: "folder" })),
      folders.length === 0 && h("small", {}, "No folders to suggest."),
      more && h("small", {}, "Type on to see the rest."),
    );
  }

  input.addEventListener("input", suggest);
  void suggest();
  return {
    element: h("div", { class: "stack tight" }, field(label, input, help), choices),
    input,
    /** What was typed, with `~` spelled out. */
    path: async () => (await list(input.value)).path,
  };
}
