// What the page shows: its lines, its controls, and whether an expectation holds.

import { findAll, findOne } from "../dom/locate.js";
import { describe, isChecked, isControl, isDisabled, isField, nameOf, roleOf } from "../dom/roles.js";
import { blocks, descendants, fieldValue, isVisible, occurrences, visibleText } from "../dom/text.js";

/**
 * @typedef {import("../dom/locate.js").Target} Target
 * @typedef {{expect: string, in?: Target, count?: number} | {control: Target, is: string}} Expectation
 */

const ROW = "li, tr, article, [role=listitem], [role=row]";
const HISTORY = `${ROW}, [role=log], details, pre`;
const ALERT = "[role=alert], [class*=error i], [id*=error i], [class*=alert i], [id*=alert i]";

export function lines() {
  return blocks(document.documentElement, true).map(({ text, element, field }) => {
    const kinds = { field, record: element.closest(HISTORY), alert: element.closest(ALERT) };
    return { text, kind: Object.entries(kinds).find(([, is]) => is)?.[0] ?? "plain" };
  });
}

export function snapshot() {
  const shown = lines();
  const pictures = "img, svg, canvas, video, input, textarea, select, button";
  return {
    lines: shown,
    drawn: shown.length > 0 || [...document.querySelectorAll(pictures)].some(isVisible),
  };
}

/**
 * Why the expectation does not hold, or null if it does.
 * @param {Expectation} expectation
 */
export function objection(expectation) {
  if ("control" in expectation) {
    const control = findOne(expectation.control, "control");
    if (!(control instanceof Element)) return control.detail;
    const usable = isDisabled(control) ? "disabled" : "enabled";
    const state = expectation.is.endsWith("checked")
      ? isChecked(control)
        ? "checked"
        : "unchecked"
      : usable;
    return state === expectation.is ? null : `${describe(control)} is ${state}`;
  }
  const roots = expectation.in ? findAll(expectation.in, "scope") : [document.documentElement];
  const outermost = roots.filter((root) => !roots.some((other) => other !== root && other.contains(root)));
  const count = outermost.reduce((sum, root) => sum + occurrences(root, expectation.expect), 0);
  if (expectation.count === undefined ? count > 0 : count === expectation.count) return null;
  if (!roots.length) return `nothing matches ${JSON.stringify(expectation.in)}`;
  if (count) return `it shows ${count === 1 ? "once" : `${count} times`}`;
  return expectation.in
    ? `that part shows "${outermost.map(visibleText).join(" ").slice(0, 300)}"`
    : "it is not there";
}

/**
 * Follows a step's expectations, which may hold only for a moment, and in order.
 */
export class Watch {
  #expectations;
  #wasFalse;
  /** @type {boolean[]} */
  #seen = [];

  /** @param {Expectation[]} expectations */
  constructor(expectations) {
    this.#expectations = expectations;
    this.#wasFalse = expectations.map((expectation) => objection(expectation) !== null);
  }

  look() {
    for (const [index, expectation] of this.#expectations.entries()) {
      if (this.#seen[index]) continue;
      const holds = objection(expectation) === null;
      // What was already true before the step is no sign of the step.
      const news = this.#wasFalse[index] || this.#seen[index - 1];
      this.#seen[index] = Boolean(holds && news);
      this.#wasFalse[index] ||= !holds;
      if (!holds) return;
    }
  }

  outcomes() {
    return this.#expectations.map((expectation, index) => ({
      objection: objection(expectation),
      seen: this.#seen[index] ?? false,
    }));
  }

  isMet() {
    return this.outcomes().every((outcome) => outcome.seen || outcome.objection === null);
  }
}

/** @param {Element} element */
export function control(element) {
  const [role, name] = [roleOf(element), nameOf(element)];
  const row = element.closest(ROW);
  const { value = "", type = "" } = /** @type {HTMLInputElement} */ (element);
  return {
    role,
    name,
    type,
    value: element instanceof HTMLSelectElement ? (element.selectedOptions[0]?.label ?? "") : String(value),
    row: row ? visibleText(row) : "",
    checked: isChecked(element),
    disabled: isDisabled(element),
    isField: isField(element),
  };
}

/** What the fields hold, also those that are out of sight. */
export function fieldValues() {
  return descendants(document.documentElement).flatMap((element) => fieldValue(element) ?? []);
}

/** The visible controls, each with a target that finds it again. */
export function controls() {
  /** @type {Map<string, number>} */
  const counts = new Map();
  const found = descendants(document.documentElement).filter((e) => isControl(e) && isVisible(e));
  return found.map(control).map((facts) => {
    const { role, name } = facts;
    const nth = counts.get(`${role} ${name}`) ?? 0;
    counts.set(`${role} ${name}`, nth + 1);
    return { ...facts, target: { role, name, nth } };
  });
}

/** Flaws that keep some people from using the page. */
export function flaws() {
  const shown = descendants(document.documentElement).filter(
    (e) => isVisible(e) && !e.closest("[aria-hidden=true]"),
  );
  /** @param {Element} element */
  const tag = (element) =>
    /** @type {Element} */ (element.cloneNode()).outerHTML.replace(/<\/\w+>$/, "").slice(0, 100);
  const { scrollWidth, clientWidth } = document.documentElement;
  return {
    unnamed: shown.filter((element) => isControl(element) && !nameOf(element)).map(tag),
    withoutAlt: shown
      .filter((element) => element.matches("img:not([alt], [aria-label], [role=presentation])"))
      .map(tag),
    overflow: Math.max(scrollWidth - clientWidth, 0),
  };
}
