// Roles, names and states, as assistive technology would give them.

import { drawnChildren, fieldValue, squeeze } from "./text.js";

/** @type {Record<string, string>} */
const ROLE_SELECTORS = {
  button: "button, summary, input:is([type=button], [type=submit], [type=reset], [type=image], [type=file])",
  checkbox: "input[type=checkbox]",
  radio: "input[type=radio]",
  slider: "input[type=range]",
  spinbutton: "input[type=number]",
  searchbox: "input[type=search]",
  listbox: "select[multiple]",
  combobox: "select, input[list]",
  textbox: "input:not([type=hidden]), textarea, [contenteditable]:not([contenteditable=false])",
  link: "a[href]",
  heading: "h1, h2, h3, h4, h5, h6",
  list: "ul, ol, menu",
  listitem: "li",
  row: "tr",
  cell: "td",
  rowheader: "th[scope=row]",
  columnheader: "th",
  group: "fieldset, details",
  region: "section",
  navigation: "nav",
  complementary: "aside",
  banner: "header",
  contentinfo: "footer",
  status: "output",
  progressbar: "progress",
  paragraph: "p",
};
const ROLES_NAMED_LIKE_TAGS = "article dialog figure form img main meter option search table".split(" ");
const FIELD_ROLES = "textbox searchbox spinbutton slider combobox listbox".split(" ");
const PRESSED_ROLES =
  "button link checkbox radio switch tab option treeitem menuitem menuitemcheckbox menuitemradio".split(" ");
const ROLES_NAMED_BY_CONTENT = [
  ...PRESSED_ROLES,
  ..."heading cell gridcell rowheader columnheader".split(" "),
];
const ANY_ROLE = Object.values(ROLE_SELECTORS).join(", ");

/** @param {Element} element */
export function roleOf(element) {
  const given = element.getAttribute("role")?.trim().split(" ")[0];
  if (given) return given;
  if (ROLES_NAMED_LIKE_TAGS.includes(element.localName)) return element.localName;
  if (!element.matches(ANY_ROLE)) return "";
  return Object.entries(ROLE_SELECTORS).find(([, selector]) => element.matches(selector))?.[0] ?? "";
}

/** @param {Element} element */
export function isField(element) {
  return FIELD_ROLES.includes(roleOf(element));
}

/** @param {Element} element */
export function isControl(element) {
  return isField(element) || (PRESSED_ROLES.includes(roleOf(element)) && element.localName !== "option");
}

/**
 * @param {Element} element
 * @returns {HTMLLabelElement[]}
 */
export function labelsOf(element) {
  const { labels } = /** @type {HTMLInputElement} */ (element);
  return [...(labels ?? [])];
}

/**
 * The words inside a node, without those of the control that it labels.
 * @param {Node} node
 * @param {Element} named
 * @returns {string}
 */
function wordsIn(node, named) {
  const words = drawnChildren(node).map((child) => {
    if (!(child instanceof Element)) return child instanceof Text ? child.data : "";
    if (child === named || child.ariaHidden === "true" || child.matches("script, style")) return "";
    if (child.localName === "title") return ` ${child.textContent} `;
    const { display, visibility } = getComputedStyle(child);
    if (display === "none" || visibility !== "visible") return "";
    const text = child.ariaLabel ?? child.getAttribute("alt") ?? fieldValue(child) ?? wordsIn(child, named);
    return display === "inline" && child.localName !== "br" ? text : ` ${text} `;
  });
  return words.join("");
}

/** @param {Element} element */
export function nameOf(element) {
  const root = /** @type {Document} */ (element.getRootNode());
  const referenced = (element.getAttribute("aria-labelledby")?.split(/\s+/) ?? []).flatMap(
    (id) => root.getElementById(id) ?? [],
  );
  /** @param {Iterable<Element>} labels */
  const read = (labels) => [...labels].map((label) => label.ariaLabel ?? wordsIn(label, element)).join(" ");
  const role = roleOf(element);
  return (
    squeeze(read(referenced)) ||
    squeeze(element.ariaLabel) ||
    squeeze(read(labelsOf(element))) ||
    squeeze(element.getAttribute("alt")) ||
    squeeze(role && read(element.querySelectorAll(":scope > :is(legend, caption, figcaption)"))) ||
    (element.matches("input[type=submit]") && (element.getAttribute("value") ?? "Submit")) ||
    squeeze(role === "button" && element.localName === "input" ? element.getAttribute("value") : "") ||
    squeeze(ROLES_NAMED_BY_CONTENT.includes(role) ? wordsIn(element, element) : "") ||
    squeeze(element.getAttribute("title")) ||
    squeeze(element.getAttribute("placeholder"))
  );
}

/** @param {Element} element */
export function isDisabled(element) {
  return element.matches(":disabled") || element.closest("[aria-disabled=true], [inert]") !== null;
}

/**
 * Null for an element that cannot be checked.
 * @param {Element} element
 */
export function isChecked(element) {
  if (element.matches("input:is([type=checkbox], [type=radio])")) return element.matches(":checked");
  const state = element.ariaChecked ?? element.ariaPressed ?? element.ariaSelected;
  return state === null ? null : state === "true";
}

/** @param {Element} element */
export function describe(element) {
  const name = nameOf(element) || (isControl(element) ? "" : squeeze(element.textContent));
  return `${roleOf(element) || `<${element.localName}>`}${name && ` "${name.slice(0, 60)}"`}`;
}
