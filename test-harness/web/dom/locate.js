// From a scenario's target to the elements that it means.

import { describe, isControl, isField, labelsOf, nameOf, roleOf } from "./roles.js";
import { descendants, isVisible, squeeze, visibleText } from "./text.js";

/**
 * @typedef {string | {css?: string, role?: string, name?: string, within?: Target, nth?: number}} Target
 * @typedef {"click" | "fill" | "select" | "upload" | "control" | "scope"} Purpose
 * @typedef {{problem: string, detail: string}} Refusal
 */

const CONTAINERS = "li, tr, article, section, fieldset, form, dialog, details, [role]";
const PICTURES = "canvas, svg, img, [role=img], [role=application]";

/** @type {Record<Purpose, (element: Element) => boolean>} */
const SUITS = {
  click: isControl,
  control: isControl,
  fill: (element) => isField(element) && element.localName !== "select",
  select: (element) => element.localName === "select",
  upload: (element) => element.matches("input[type=file]"),
  scope: (element) => !element.matches("h1, h2, h3, h4, h5, h6, button, summary, a, td, th, [type=checkbox]"),
};

/** @type {((found: string, wanted: string) => boolean)[]} */
const LIKENESSES = [
  (found, wanted) => found === wanted,
  (found, wanted) => found.toLowerCase() === wanted.toLowerCase(),
  (found, wanted) => found.toLowerCase().includes(wanted.toLowerCase()),
];

/**
 * A styled checkbox or file field is often hidden behind its label.
 * @param {Element} element
 */
export function isReachable(element) {
  return (
    isVisible(element) ||
    (element.matches("[type=checkbox], [type=radio]") && labelsOf(element).some(isVisible))
  );
}

/** @param {Element[]} elements */
function innermost(elements) {
  // In document order, an element's descendants follow it directly.
  return elements.filter((element, index) => !element.contains(elements[index + 1] ?? null));
}

/**
 * The elements whose label is most like the wanted one.
 * @template T
 * @param {T[]} elements
 * @param {(element: T) => string} label
 * @param {string} wanted
 */
export function likest(elements, label, wanted) {
  const labelled = elements.map((element) => ({ element, text: label(element) }));
  for (const alike of LIKENESSES) {
    const found = labelled.filter(({ text }) => alike(text, squeeze(wanted)));
    if (found.length) return found.map(({ element }) => element);
  }
  return [];
}

/**
 * @param {Element[]} pool
 * @param {string} name
 * @param {Purpose} purpose
 * @param {boolean} hasRole
 */
function byName(pool, name, purpose, hasRole) {
  const named = likest(hasRole ? pool : pool.filter(SUITS[purpose]), nameOf, name);
  if (named.length || !(hasRole || purpose === "scope" || purpose === "click")) {
    const pressed = purpose === "click" ? named.filter((element) => !isField(element)) : [];
    return pressed.length ? pressed : named;
  }
  const pictures = pool.filter((element) => element.matches(PICTURES) && nameOf(element) === squeeze(name));
  if (pictures.length) return pictures;
  // Rows and cards have no name: people know them by their text.
  const containers = purpose === "scope" && !hasRole ? pool.filter((e) => e.matches(CONTAINERS)) : [];
  const holding = containers.filter((element) => visibleText(element).includes(squeeze(name)));
  if (holding.length) return innermost(holding);
  const read = innermost(likest(pool, visibleText, name));
  // Prose that merely mentions a missing button's name is not that button.
  const meant = (/** @type {Element} */ element) =>
    visibleText(element) === squeeze(name) || getComputedStyle(element).cursor === "pointer";
  return hasRole || purpose === "scope" ? read : read.filter(meant);
}

/**
 * @param {Target} target
 * @param {Purpose} purpose
 * @returns {Element[]}
 */
export function findAll(target, purpose) {
  const { css, role, name, within, nth } = typeof target === "string" ? { name: target } : target;
  const roots = within ? findAll(within, "scope") : [document.documentElement];
  let found = [...new Set(roots.flatMap((root) => (root ? descendants(root) : [])))];
  if (css) found = CSS.supports(`selector(:is(${css}))`) ? found.filter((e) => e.matches(css)) : [];
  if (role) found = found.filter((element) => roleOf(element) === role);
  if (purpose !== "upload") found = found.filter(isReachable);
  if (name !== undefined) found = byName(found, name, purpose, Boolean(role));
  else if (!css && !role) found = found.filter(SUITS[purpose]);
  return nth === undefined ? found : found.slice(nth, nth + 1);
}

/**
 * @param {Target} target
 * @param {Purpose} purpose
 * @returns {Element | Refusal}
 */
export function findOne(target, purpose) {
  const found = findAll(target, purpose);
  if (found[0] && found.length === 1) return found[0];
  /** @param {Element[]} elements */
  const list = (elements) =>
    elements.slice(0, 20).map(describe).join(", ") + (elements.length > 20 ? ", …" : "");
  if (found.length) return { problem: "ambiguous", detail: `${found.length} elements match: ${list(found)}` };
  const others = findAll({}, purpose);
  return { problem: "missing", detail: `nothing matches; the page has ${list(others) || "no such control"}` };
}
