// Building elements. Strings always become text nodes, never markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * `on…` properties become listeners; the rest become attributes, left out when false or missing.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} [properties]
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/** What the pointer is down on. @type {Node | null} */
let pressed = null;
/** The redraws that wait for its release. @type {Map<Element, Child[]>} */
const postponed = new Map();

/** @param {PointerEvent} event */
function press({ target, button }) {
  // A context menu swallows the release.
  pressed = button !== 2 && target instanceof Node ? target : null;
}

function release() {
  pressed = null;
  // The click comes after this event.
  if (postponed.size > 0) setTimeout(catchUp);
}

function catchUp() {
  for (const [element, children] of [...postponed]) fill(element, ...children);
}

addEventListener("pointerdown", press, true);
for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, release, true);
addEventListener("blur", release);

/**
 * Replaces what an element holds, without getting in the way of someone who is using it. Keyboard
 * focus moves to the new element with the same `data-key`. Under a pressed pointer the redraw waits,
 * since a click needs its press and its release on the same element.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  if (pressed !== element && element.contains(pressed)) {
    postponed.set(element, children);
    return;
  }
  postponed.delete(element);
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  const key = focused?.getAttribute("data-key");
  element.replaceChildren(...present(children));
  const heir = key ? element.querySelector(`[data-key="${CSS.escape(key)}"]`) : focused;
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/** @param {string} name a Lucide glyph. `loader-circle` is drawn here: it must show while the host is down. */
export function icon(name) {
  if (name === "loader-circle") return h("span", { class: "icon spinner", "aria-hidden": "true" });
  const element = h("span", { class: "icon", "aria-hidden": "true" });
  element.style.maskImage = `url("/shell/icons/${encodeURIComponent(name)}.svg")`;
  return element;
}

/**
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {{ icon?: string, kind?: string, key?: string, disabled?: boolean }} [options]
 */
export function button(label, onclick, { icon: glyph, kind, key = label, disabled } = {}) {
  const properties = { type: "button", class: kind, "data-key": key, disabled, onclick };
  return h("button", properties, glyph && icon(glyph), label);
}

/**
 * A button that shows only its glyph.
 * @param {string} label
 * @param {string} glyph
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {string} [key]
 */
export function iconButton(label, glyph, onclick, key = label) {
  const names = { "aria-label": label, title: label, "data-key": key };
  return h("button", { type: "button", class: "quiet square", ...names, onclick }, icon(glyph));
}

/**
 * @typedef {object} Message
 * @property {string} icon
 * @property {string} title
 * @property {Child} [detail]
 * @property {"good" | "warning" | "danger"} [tone]
 * @property {Child} [action]
 */

/**
 * @param {string} kind
 * @param {Message} message
 */
function message(kind, { icon: glyph, title, detail, tone, action }) {
  return h(
    "div",
    { class: kind, "data-tone": tone, role: tone === "danger" ? "alert" : "status" },
    icon(glyph),
    h("div", {}, h("strong", {}, title), " ", detail && h("p", {}, detail)),
    action,
  );
}

/** A strip above content that is still there. @param {Message} content */
export const banner = (content) => message("banner", content);

/** What stands in for content that is missing. @param {Message} content */
export const placeholder = (content) => message("placeholder", content);

/** @type {Message} */
export const RECONNECTING = {
  icon: "loader-circle",
  tone: "warning",
  title: "The host is down, reconnecting…",
  detail: "Everything that was saved is safe.",
};

/** @type {Message} */
export const SIGNED_OUT = {
  icon: "key-round",
  title: "This browser is not signed in",
  detail: "Open the link that opkit printed, or run “opkit serve” to get it again.",
};
