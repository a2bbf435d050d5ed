// The stored document: to watch, edit and reset.

import { asHostError, HostError, request, route } from "/shell/lib/api.js";
import { button, fill, h, placeholder } from "/shell/lib/dom.js";
import { ask, form, submitButton } from "/shell/lib/forms.js";
import { parseJson } from "./schema-form.js";

/** @import { StoredDocument } from "/shell/lib/types.js" */

/** @param {import("/shell/view/view.js").View} view */
export function statePanel(view) {
  const path = route`/api/application-instances/${view.instanceId}/state`;
  const editor = h("textarea", { class: "code", "aria-label": "Stored state", spellcheck: "false" });
  const note = h("small", { role: "status" });
  /** @type {StoredDocument} */
  let stored = { version: -1, value: {} };
  /** The version that the editor's text began as, while it holds edits. @type {number | null} */
  let editedFrom = null;

  function draw() {
    if (editedFrom === null) editor.value = JSON.stringify(stored.value, null, 2);
    const edits = editedFrom === stored.version ? "edited" : "the app has saved since you began to edit";
    fill(note, `Version ${stored.version}`, editedFrom !== null && `, ${edits}`);
    discard.hidden = editedFrom === null;
  }

  /** @param {StoredDocument} latest */
  function show(latest) {
    if (latest.version >= stored.version) stored = latest;
    draw();
  }

  function dropEdits() {
    editedFrom = null;
    draw();
  }

  /**
   * @param {unknown} value
   * @param {number} version
   */
  async function save(value, version) {
    show(await request("PUT", path, { body: { value, version } }));
    dropEdits();
  }

  const apply = () =>
    save(parseJson(editor.value, "The state"), editedFrom ?? stored.version).catch((error) => {
      if (asHostError(error).code !== "conflict") throw error;
      editedFrom = stored.version;
      throw new HostError("conflict", "The app saved while you were editing. Apply again to overwrite that.");
    });

  async function empty() {
    await save({}, stored.version);
    void view.reload();
  }
  const reset = () =>
    ask(
      { title: "Reset the state?", confirm: "Reset", danger: true, submit: empty },
      h("p", {}, "The app reloads with an empty document. A registered copy has data of its own."),
    );

  const discard = button("Discard edits", dropEdits, { kind: "quiet" });
  const buttons = [note, discard, button("Reset state", reset), submitButton("Apply")];
  const editing = form(apply, [editor], buttons);
  editing.classList.add("state");
  editor.addEventListener("input", () => {
    editedFrom ??= stored.version;
    draw();
  });

  const absent = placeholder({
    icon: "database",
    title: "This app stores nothing",
    detail: "Add storage.app to its capabilities to give it a document.",
  });
  const element = h("div", { class: "whole" });

  /** The host may have migrated or reset the data, so this answer stands whatever its version. */
  async function load() {
    const stores = view.opened?.application.capabilities.includes("storage.app");
    if (stores === undefined) return;
    const content = stores ? editing : absent;
    if (!element.contains(content)) fill(element, content);
    const before = stored;
    const latest = stores && (await request("GET", path).catch(() => null));
    if (latest && stored === before) stored = latest;
    if (latest) show(latest);
  }

  view.on("opened", load);
  view.on("connection", ({ connected }) => connected && load());
  view.on("state", show);
  return element;
}
