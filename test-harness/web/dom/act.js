// Readies an element for real input, which the browser itself then sends.

import { findOne, likest } from "./locate.js";
import { describe, isDisabled, labelsOf } from "./roles.js";
import { isVisible } from "./text.js";

/**
 * @typedef {{x: number, y: number} | {insert: string} | {done: true}} Readied
 */

const PICKED_INPUTS = ["date", "time", "datetime-local", "month", "week", "color", "range"];

/**
 * A point at which a click reaches the element.
 * @param {Element} element
 * @returns {{x: number, y: number} | import("./locate.js").Refusal}
 */
function aim(element) {
  const surfaces = [element, ...labelsOf(element)].filter(isVisible);
  let cover = null;
  for (const block of /** @type {const} */ (["nearest", "center"])) {
    for (const surface of surfaces) {
      surface.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
      const box = surface.getClientRects()[0] ?? surface.getBoundingClientRect();
      const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
      for (const across of [0.5, 0.15, 0.85]) {
        const point = { x: box.left + box.width * across, y: (top + bottom) / 2 };
        const hit = /** @type {Document} */ (surface.getRootNode()).elementFromPoint(point.x, point.y);
        if (surface.contains(hit) || (hit?.contains(surface) && surface.querySelector("slot"))) return point;
        cover ??= hit;
      }
    }
  }
  const reason = cover ? `covered by ${describe(cover)}` : "outside the window";
  return { problem: "covered", detail: `${describe(element)} is ${reason}` };
}

/**
 * Sets a value that people pick rather than type.
 * @param {HTMLInputElement | HTMLSelectElement} field
 * @param {string} value
 * @returns {Readied}
 */
function pick(field, value) {
  field.focus();
  // Through the prototype, since React shadows `value` to tell its own writes from the user's.
  Reflect.set(Object.getPrototypeOf(field), "value", value, field);
  for (const type of ["input", "change"])
    field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  return { done: true };
}

/**
 * @param {Element} element
 * @param {import("./locate.js").Purpose} purpose
 * @param {string} text
 * @returns {Readied | import("./locate.js").Refusal}
 */
export function ready(element, purpose, text) {
  if (isDisabled(element) || (purpose === "fill" && element.matches("[readonly]"))) {
    return { problem: "disabled", detail: `${describe(element)} is disabled` };
  }
  if (purpose === "upload") return { done: true };
  const point = aim(element);
  if (purpose === "click" || "problem" in point) return point;
  if (element instanceof HTMLSelectElement) {
    const options = [...element.options].filter((option) => !option.disabled);
    const option = likest(options, (o) => o.label, text)[0] ?? options.find((o) => o.value === text);
    if (option) return pick(element, option.value);
    const labels = options.map((o) => `"${o.label}"`).join(", ");
    return { problem: "missing", detail: `${describe(element)} offers only ${labels}` };
  }
  if (element instanceof HTMLInputElement && PICKED_INPUTS.includes(element.type)) return pick(element, text);
  if (element instanceof HTMLElement) element.focus();
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) element.select();
  else getSelection()?.selectAllChildren(element);
  return { insert: text };
}

/**
 * @param {import("./locate.js").Target} target
 * @param {import("./locate.js").Purpose} purpose
 * @param {string} text
 */
export function readyTarget(target, purpose, text) {
  const found = findOne(target, purpose);
  return found instanceof Element ? ready(found, purpose, text) : found;
}
