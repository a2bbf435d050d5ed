// The plainest target that finds an element again, also in a page with other times and counts.

import { findAll } from "../dom/locate.js";
import { nameOf, roleOf } from "../dom/roles.js";
import { visibleText } from "../dom/text.js";

/**
 * The name without its numbers, if they may be a time, a count or an id.
 * @param {string} name
 * @param {string[]} known
 */
function lastingName(name, known) {
  if (name.length > 80) return known.find((text) => name.includes(text)) ?? name.slice(0, 40);
  if (!/\d/.test(name) || known.includes(name)) return name;
  const stems = name.split(/\S*\d\S*/).map((stem) => stem.trim());
  const longest = stems.reduce((best, stem) => (stem.length > best.length ? stem : best));
  return longest.length >= 3 ? longest : name;
}

/** @param {Element} element */
function cssPath(element) {
  const parts = [];
  for (let part = element; part.parentElement; part = part.parentElement) {
    if (/^[a-z][a-z_-]*$/i.test(part.id)) return [`#${part.id}`, ...parts].join(" > ");
    const twins = [...part.parentElement.children].filter((twin) => twin.localName === part.localName);
    parts.unshift(part.localName + (twins.length > 1 ? `:nth-of-type(${twins.indexOf(part) + 1})` : ""));
  }
  return parts.join(" > ");
}

/**
 * @param {Element} element
 * @param {import("../dom/locate.js").Purpose} purpose
 * @param {string[]} known texts that are the user's data
 * @param {string | undefined} title the one of those by which the element's record is known
 */
export function targetOf(element, purpose, known, title) {
  const role = roleOf(element) || undefined;
  const name =
    lastingName(nameOf(element) || (purpose === "click" ? visibleText(element) : ""), known) || undefined;
  const query = name ? { name } : { role };
  const nth = findAll({ role, name }, purpose).indexOf(element);
  const candidates = [
    title && !name?.includes(title) && { ...query, within: title },
    name,
    element.closest("dialog") && { ...query, within: { role: "dialog" } },
    role && { role, name },
    title && role && { role, name, within: title },
    (role || name) && nth >= 0 && { role, name, nth },
    { css: cssPath(element) },
  ];
  return candidates.find((target) => {
    const found = target ? findAll(target, purpose) : [];
    return found.length === 1 && found[0] === element;
  });
}
