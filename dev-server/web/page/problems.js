// The overlay that lists what is wrong with the build, and what went wrong in the running page.

import { fill, h, icon, iconButton } from "/shell/lib/dom.js";

/**
 * @typedef {object} Problem
 * @property {string} code
 * @property {string} message
 * @property {string} [hint]
 * @property {string} [file]
 * @property {number} [line]
 * @property {number} [column]
 * @property {[number, string][]} [excerpt] numbered lines
 * @property {string} [stack]
 */

export class Problems {
  #element = h("section", { class: "problems", "data-tone": "danger", role: "alert", hidden: true });
  /** @type {Problem[]} */
  #buildErrors = [];
  /** @type {Problem[]} */
  #pageErrors = [];
  #hasGoodBuild = false;

  /** @param {HTMLElement} parent */
  constructor(parent) {
    parent.append(this.#element);
    addEventListener("keydown", ({ key }) => key === "Escape" && this.#dismiss());
  }

  /**
   * @param {Problem[]} errors
   * @param {boolean} hasGoodBuild whether there is an app to see behind them
   */
  setBuildErrors(errors, hasGoodBuild) {
    const isSame = JSON.stringify(errors) === JSON.stringify(this.#buildErrors);
    if (isSame && hasGoodBuild === this.#hasGoodBuild) return;
    this.#buildErrors = errors;
    this.#hasGoodBuild = hasGoodBuild;
    this.#render();
  }

  /** @param {Problem} error */
  addPageError(error) {
    this.#pageErrors.push(error);
    this.#render();
  }

  clearPageErrors() {
    if (this.#pageErrors.splice(0).length > 0) this.#render();
  }

  #dismiss() {
    if (this.#hasGoodBuild) this.#element.hidden = true;
  }

  #render() {
    const isBuild = this.#buildErrors.length > 0;
    const problems = isBuild ? this.#buildErrors : this.#pageErrors;
    const count = `${problems.length} ${problems.length === 1 ? "error" : "errors"}`;
    const outlook = this.#hasGoodBuild
      ? "The last good build is still running."
      : "The app opens once they are fixed.";
    const header = h(
      "header",
      {},
      icon("circle-alert"),
      h("h1", {}, `${count} in the ${isBuild ? "build" : "page"}`),
      h("p", {}, isBuild && outlook),
      this.#hasGoodBuild && iconButton("Dismiss", "x", () => this.#dismiss()),
    );
    this.#element.hidden = problems.length === 0;
    this.#element.classList.toggle("alone", !this.#hasGoodBuild);
    fill(this.#element, header, h("ol", { tabindex: 0, "aria-label": "Errors" }, ...problems.map(entry)));
  }
}

/** @param {Problem} problem */
function entry({ code, message, hint, file, line, column, excerpt, stack }) {
  const place = [file, line, column].filter(Boolean).join(":");
  const lines = excerpt?.map(([number, text]) =>
    h("span", { class: number === line && "marked", "data-line": number }, `${text}\n`),
  );
  return h(
    "li",
    {},
    h("strong", {}, message),
    h("p", { class: "place" }, place, place && " · ", code),
    lines && h("pre", { class: "excerpt" }, ...lines),
    hint && h("p", {}, hint),
    stack && h("details", {}, h("summary", {}, "Stack trace"), h("pre", {}, stack)),
  );
}
