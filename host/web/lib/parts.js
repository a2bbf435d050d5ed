// Small pieces of display that the management page and the inspector share.

import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {string} text
 * @param {"good" | "warning" | "danger" | "muted"} [tone]
 */
export const badge = (text, tone) => h("span", { class: "badge", "data-tone": tone }, text);

/** Text as it is, and anything else as JSON. @param {unknown} value */
export function codeBlock(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return h("pre", { tabindex: 0 }, text);
}

/** @param {string} instant */
export function time(instant) {
  const date = new Date(instant);
  const today = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString(
    [],
    today ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" },
  );
  return h("time", { datetime: instant }, text);
}

/** Named values. A value that is missing leaves its row out. @param {[string, Child][]} rows */
export function facts(rows) {
  const shown = rows.filter(([, value]) => value);
  const cells = shown.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
  return h("dl", { class: "facts" }, ...cells);
}

/** @param {import("./types.js").Diagnostic[]} diagnostics */
export function diagnosticList(diagnostics) {
  const items = diagnostics.map(({ severity, message, hint, file, line }) =>
    h(
      "li",
      { "data-tone": severity === "error" ? "danger" : "warning" },
      h("p", {}, message),
      file && h("code", {}, line ? `${file}:${line}` : file),
      hint && h("p", { class: "muted" }, hint),
    ),
  );
  return items.length > 0 && h("ul", { class: "diagnostics" }, ...items);
}

/**
 * A bar that has no known length until `total` is.
 * @param {string} label
 * @param {{ done?: number, total?: number } | null | undefined} progress
 */
export function progressBar(label, progress) {
  const extent = progress?.total ? { value: progress.done ?? 0, max: progress.total } : {};
  return h("progress", { "aria-label": label, ...extent });
}
