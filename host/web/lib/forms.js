// Labelled fields, forms that show their own failure, and dialogs made of them.

import { asHostError } from "./api.js";
import { button, fill, h } from "./dom.js";

/** @import { Child } from "./dom.js" */

let lastId = 0;

/** An id that no other element has. */
export function uniqueId() {
  lastId += 1;
  return `element-${lastId}`;
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [help]
 */
export function field(label, control, help) {
  control.id = uniqueId();
  const helpId = `${control.id}-help`;
  if (help) control.setAttribute("aria-describedby", helpId);
  const isBox = control instanceof HTMLInputElement && control.type === "checkbox";
  return h(
    "div",
    { class: isBox ? "field box" : "field" },
    h("label", { for: control.id }, label),
    control,
    help && h("small", { id: helpId }, help),
  );
}

/** The host's message, followed by its remedy. @param {unknown} error */
export function explain(error) {
  const { message, reply } = asHostError(error);
  return reply.hint ? `${message}\n${reply.hint}` : message;
}

/**
 * A form that is submitted once at a time, and shows what `submit` throws above its buttons.
 * @param {() => unknown} submit
 * @param {Child[]} fields
 * @param {Child[]} buttons
 */
export function form(submit, fields, buttons) {
  const problem = h("p", { class: "problem", role: "alert" });
  const actions = h("div", { class: "actions" }, ...buttons);
  const element = h("form", { class: "stack" }, ...fields, problem, actions);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(problem);
    try {
      await submit();
    } catch (error) {
      fill(problem, explain(error));
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

/**
 * @param {string} label
 * @param {boolean} [danger]
 */
export function submitButton(label, danger = false) {
  return h("button", { type: "submit", class: danger ? "primary danger" : "primary" }, label);
}

/**
 * A modal question. It closes once `submit` succeeds, and otherwise shows why not.
 * @param {{ title: string, confirm: string, danger?: boolean, submit: () => unknown }} question
 * @param {Child[]} content
 */
export function ask({ title, confirm, danger, submit }, ...content) {
  const heading = h("h2", { id: uniqueId() }, title);
  const dialog = h("dialog", { "aria-labelledby": heading.id });
  dialog.addEventListener("close", () => dialog.remove());
  const accept = async () => {
    await submit();
    dialog.close();
  };
  const buttons = [button("Cancel", () => dialog.close()), submitButton(confirm, danger)];
  dialog.append(form(accept, [heading, ...content], buttons));
  document.body.appendChild(dialog).showModal();
}
