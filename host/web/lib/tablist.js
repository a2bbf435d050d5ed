// The keys that ARIA's tabs pattern promises.

/**
 * Moves between the tabs of a `role="tablist"` element with the arrow keys, Home and End.
 * @param {KeyboardEvent} event
 */
export function moveBetweenTabs({ key, target, currentTarget }) {
  const list = /** @type {HTMLElement} */ (currentTarget);
  const tabs = /** @type {HTMLElement[]} */ ([...list.querySelectorAll("[role=tab]")]);
  const from = tabs.indexOf(/** @type {HTMLElement} */ (target));
  const to = { ArrowLeft: from - 1, ArrowRight: (from + 1) % tabs.length, Home: 0, End: -1 }[key];
  const tab = from < 0 || to === undefined ? undefined : tabs.at(to);
  tab?.focus();
  tab?.click();
}
