// What a page offers to someone who has never seen it: its controls, and which fields go with which button.

import { isReachable } from "../dom/locate.js";
import { isControl, isField, nameOf, roleOf } from "../dom/roles.js";
import { blocks, descendants, drawnChildren, isVisible, squeeze, visibleText } from "../dom/text.js";
import { control } from "../probe/sight.js";
import { targetOf } from "./targets.js";

const MOST_OFFERS = 120;
const MOST_ALIKE = 24;
const DIALOGS = "dialog, [role=dialog], [role=alertdialog]";
const TICKS = "input:is([type=checkbox], [type=radio])";

/**
 * The element and those around it, outwards, through shadow roots.
 * @param {Element | null} element
 * @returns {Element[]}
 */
function lineage(element) {
  if (!element) return [];
  const { parentNode, parentElement } = element;
  return [element, ...lineage(parentNode instanceof ShadowRoot ? parentNode.host : parentElement)];
}

/**
 * @param {Element} element
 * @param {string} selector
 */
function around(element, selector) {
  return lineage(element).find((part) => part.matches(selector)) ?? null;
}

/**
 * @param {Node} node
 * @returns {string}
 */
function shadowedText(node) {
  return node instanceof Text ? squeeze(node.data) : drawnChildren(node).map(shadowedText).join(" ");
}

/**
 * @param {Element} element
 * @param {string[]} known
 */
function titleIn(element, known) {
  const text = shadowedText(element).toLowerCase();
  return known.find((title) => text.includes(title.toLowerCase()));
}

/**
 * The row or card that an element is in. A card is known by a twin that shows other data.
 * @param {Element} element
 * @param {string[]} known
 */
function recordOf(element, known) {
  const row = around(element, "li, tr, [role=listitem], [role=row]");
  if (row && !around(row, "nav, [role=tablist], [role=menu]")) return row;
  /** @param {Element} card */
  const build = (card) => [card, ...card.children].map((part) => part.localName).join();
  for (const card of lineage(element)) {
    const title = titleIn(card, known);
    const twins = title
      ? [...(card.parentNode?.children ?? [])].filter((twin) => build(twin) === build(card))
      : [];
    if (twins.some((twin) => (titleIn(twin, known) ?? title) !== title)) return card;
  }
  return null;
}

/**
 * A row or a picture that takes clicks without being a control.
 * @param {Element} element
 */
function looksClickable(element) {
  /** @param {Element | undefined} part */
  const points = (part) => part && getComputedStyle(part).cursor === "pointer";
  const listens = element instanceof HTMLElement && element.onclick && !descendants(element).some(isControl);
  return (listens || (points(element) && !points(lineage(element)[1]))) && !element.matches("label, body");
}

/** @param {Element} element */
function isOffered(element) {
  if (element.matches("input[type=file]")) return lineage(element)[1]?.checkVisibility();
  // Following a link would leave the app.
  if (around(element, "a[href]:not([href^='#'])") || element.matches("[readonly]")) return false;
  return isControl(element) ? isReachable(element) : looksClickable(element) && isVisible(element);
}

/** @param {Element} element */
function takesInput(element) {
  return isField(element) || element.matches(`${TICKS}, input[type=file]`);
}

/**
 * The fields that a person would fill in before pressing a button.
 * @param {Element} button
 * @param {Element[]} peers the controls of its own record or dialog, in order
 */
function fieldsOf(button, peers) {
  const fields = peers.filter(takesInput);
  const form = /** @type {HTMLButtonElement} */ (button).form ?? around(button, "form");
  if (form) return fields.filter((field) => around(field, "form") === form);
  const loose = fields.filter((field) => !around(field, "form"));
  /** @param {Element} box */
  const within = (box) => loose.filter((field) => lineage(field).includes(box));
  const box = lineage(button).find((part) => within(part).some((field) => !field.matches(TICKS)));
  const near = box ? within(box) : [];
  // A form's last row often holds its button, so the rows above count too.
  const above = peers.slice(0, near[0] ? peers.indexOf(near[0]) : 0);
  return [...above.slice(above.findLastIndex((peer) => !loose.includes(peer)) + 1), ...near];
}

/**
 * Whether the button is the one that sends its fields.
 * @param {Element} button
 * @param {Element[]} fields
 * @param {Element[]} peers
 */
function submits(button, fields, peers) {
  const { form, type } = /** @type {HTMLButtonElement} */ (button);
  if (form && type === "submit") return true;
  return fields.some((field) => peers[peers.indexOf(field) + 1] === button);
}

/**
 * A text with the data left out, so that it is the same for every record.
 * @param {string} text
 * @param {string[]} data
 */
function generic(text, data) {
  const longestFirst = data.toSorted((one, other) => other.length - one.length);
  const bare = longestFirst.reduce((rest, part) => rest.replaceAll(part, "…"), text);
  return (/^\W*\d+$/.test(bare) ? bare : bare.replace(/\d+/g, "#")).replace(/….*/, "…").slice(0, 60);
}

/**
 * The tags around an element, which the same control has in every record.
 * @param {Element} element
 * @returns {string}
 */
function slotOf(element) {
  return lineage(element)
    .map((part) => part.localName)
    .join("<");
}

/**
 * What a field says about the values that it takes.
 * @param {Element} element
 */
function wishesOf(element) {
  const names = [
    "placeholder",
    "pattern",
    "min",
    "max",
    "step",
    "minlength",
    "maxlength",
    "inputmode",
    "accept",
  ];
  const options = element instanceof HTMLSelectElement ? [...element.options] : [];
  return {
    ...Object.fromEntries(names.map((name) => [name, element.getAttribute(name) ?? ""])),
    id: `${element.getAttribute("name") ?? ""} ${element.id}`,
    isRequired: element.matches("[required]"),
    isUnset: options.some((option) => option.selected && !option.value),
    options: options.filter((option) => option.value && !option.disabled).map((option) => option.label),
  };
}

/**
 * @param {Element} element
 * @returns {import("../dom/locate.js").Purpose}
 */
function purposeOf(element) {
  if (element.matches("input[type=file]")) return "upload";
  if (element.localName === "select") return "select";
  const isTyped = element.matches("input, textarea, [contenteditable]") && isField(element);
  return isTyped ? "fill" : "click";
}

/** @param {string[]} known texts that are the user's data */
export function survey(known) {
  const root =
    descendants(document.documentElement).findLast((part) => part.matches(":modal")) ??
    document.documentElement;
  /** @type {Map<string, number>} */
  const alike = new Map();
  const isAmongFirst = (/** @type {Element} */ element) => {
    const slot = slotOf(element);
    return Number(alike.set(slot, (alike.get(slot) ?? 0) + 1).get(slot)) <= MOST_ALIKE;
  };
  const elements = descendants(root).filter(isOffered).filter(isAmongFirst).slice(0, MOST_OFFERS);
  const records = elements.map((element) => recordOf(element, known));
  const homes = elements.map((element, index) => records[index] ?? around(element, DIALOGS));

  return elements.map((element, index) => {
    const [record, purpose, dialog] = [records[index], purposeOf(element), around(element, DIALOGS)];
    const peers = elements.filter((_, other) => homes[other] === homes[index]);
    const isButton = roleOf(element) === "button" && !element.matches("summary, [type=file]");
    const fields =
      isButton || (purpose === "fill" && around(element, "form")) ? fieldsOf(element, peers) : [];
    const title = record ? titleIn(record, known) : undefined;
    const prose = record ? blocks(record).filter((block) => !around(block.element, "button, a")) : [];
    const data = [...known, ...prose.map((block) => block.text).filter((text) => text.length > 2)];
    const name = nameOf(element) || (purpose === "click" ? visibleText(element) : "");
    const part = lineage(element)
      .slice(1)
      .find((part) => part.matches("[aria-label], [role=tabpanel]"));
    return {
      ...control(element),
      name,
      target: targetOf(element, purpose, known, title),
      purpose,
      label: generic(name, data),
      slot: slotOf(element),
      setting: generic(dialog ? visibleText(dialog).slice(0, 24) : (part?.ariaLabel ?? part?.id ?? ""), data),
      title,
      isInRecord: Boolean(record),
      isInDialog: Boolean(dialog),
      fields: fields.map((field) => elements.indexOf(field)),
      submits: isButton && submits(element, fields, peers),
      wishes: wishesOf(element),
    };
  });
}
