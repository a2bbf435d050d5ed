// The installed methods, apart from the apps: what each is for, and which tools it is allowed.

import { request, route } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { ask, field } from "../lib/forms.js";
import { badge, facts, time } from "../lib/parts.js";

/** @typedef {{ tool: string, project: string | null }} Allowance */

/**
 * @typedef {object} Method
 * @property {string} id
 * @property {string} version
 * @property {string} title
 * @property {string} hash
 * @property {string | null} purpose
 * @property {string[]} tools
 * @property {Allowance[]} allowed
 * @property {string} installed_at
 */

/** @param {Method} method */
const reference = ({ id, version }) => `${id}@${version}`;

/**
 * @param {Method} method
 * @param {Allowance} allowance
 * @param {boolean} allowed
 */
function setAllowance(method, { tool, project }, allowed) {
  const body = { tools: [tool], project, allowed };
  return request("PUT", route`/api/methods/${reference(method)}/allowances`, { body });
}

/**
 * @param {Method} method
 * @param {string} tool
 */
function askToAllow(method, tool) {
  const project = h("input", { type: "text", spellcheck: "false" });
  const submit = () => setAllowance(method, { tool, project: project.value.trim() || null }, true);
  ask(
    { title: `Allow ${tool}?`, confirm: "Allow", submit },
    h("p", {}, `Every run of ${reference(method)} may then use it, those that agents start included.`),
    field("Project folder", project, "For a tool that works on a project: the one folder that it may reach."),
  );
}

/** @param {Method} method */
function askToUninstall(method) {
  const submit = () => request("DELETE", route`/api/methods/${reference(method)}`);
  ask(
    { title: `Uninstall ${reference(method)}?`, confirm: "Uninstall", danger: true, submit },
    h("p", {}, "What it was allowed goes with it. Its runs stay on record."),
  );
}

export class Methods {
  #list = h("div", { class: "stack" });
  element = h(
    "section",
    { class: "methods stack", "aria-label": "Methods", hidden: true },
    h(
      "div",
      {},
      h("h2", {}, "Methods"),
      h(
        "p",
        { class: "muted" },
        "Ways of working that have no page. Agents and “opkit method run” use them.",
      ),
    ),
    this.#list,
  );
  #loads = Promise.resolve();
  #complain;

  /** @param {(error: unknown) => void} complain */
  constructor(complain) {
    this.#complain = complain;
  }

  /** Loads take turns, so the newest stands. */
  load() {
    const draw = async () => {
      /** @type {{ methods: Method[] }} */
      const { methods } = await request("GET", "/api/methods");
      this.element.hidden = methods.length === 0;
      fill(this.#list, ...methods.map((method) => this.#card(method)));
    };
    this.#loads = this.#loads.then(draw).catch(this.#complain);
  }

  /** @param {Method} method */
  #card(method) {
    const { title, purpose, hash, tools } = method;
    const heading = h("div", {}, h("strong", {}, title), purpose && h("p", { class: "muted" }, purpose));
    const uninstall = named(method, "Uninstall", reference(method), () => askToUninstall(method));
    const toolRows = tools.flatMap((tool) => this.#toolRows(method, tool));
    return h(
      "article",
      { class: "card stack", "aria-label": reference(method) },
      h("header", {}, heading, uninstall),
      facts([
        ["Id", h("code", {}, reference(method))],
        ["Hash", h("code", {}, hash)],
        ["Installed", time(method.installed_at)],
        ["Tools", tools.length > 0 ? h("ul", { class: "plain" }, ...toolRows) : "None"],
      ]),
    );
  }

  /**
   * @param {Method} method
   * @param {string} tool
   */
  #toolRows(method, tool) {
    const allowances = method.allowed.filter((allowance) => allowance.tool === tool);
    if (allowances.length === 0) {
      const allow = named(method, "Allow", tool, () => askToAllow(method, tool));
      return [h("li", {}, h("code", {}, tool), badge("Not allowed", "muted"), allow)];
    }
    return allowances.map((allowance) => {
      const revoke = () => setAllowance(method, allowance, false).catch(this.#complain);
      const place = allowance.project && h("span", { class: "muted" }, `in ${allowance.project}`);
      const parts = [badge("Allowed", "good"), place, named(method, "Revoke", tool, revoke)];
      return h("li", {}, h("code", {}, tool), ...parts);
    });
  }
}

/**
 * A button whose name says what it acts on. Focus passes between those of one subject.
 * @param {Method} method
 * @param {string} verb
 * @param {string} subject
 * @param {() => unknown} act
 */
function named(method, verb, subject, act) {
  const element = button(verb, act, { kind: "small", key: `${reference(method)} ${subject}` });
  element.ariaLabel = `${verb} ${subject}`;
  return element;
}
