// One app on the management page: what it is, what can be done to it, and what it has run.

import { emblem } from "../launcher/emblem.js";
import { request, route } from "../lib/api.js";
import { banner, button, fill, h } from "../lib/dom.js";
import { explain, field } from "../lib/forms.js";
import { badge, diagnosticList, facts, time } from "../lib/parts.js";
import { RunList } from "../lib/runs.js";
import { preparationNotice } from "../view/notices.js";
import * as actions from "./actions.js";
import { capabilityList } from "./capabilities.js";
import { askToUpdate } from "./installs.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Application, Install, Instance, Version } from "../lib/types.js" */
/** @typedef {{ application: Application, versions: Version[], rollback_to: string | null, instances: Instance[] }} AppRecord */

/** @param {Application} application */
export function statusBadges({ installed, enabled, hidden }) {
  if (!installed) return [badge("Uninstalled", "muted")];
  return [!enabled && badge("Disabled", "warning"), hidden && badge("Hidden", "muted")];
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
const section = (title, ...content) =>
  h("section", { class: "stack tight", "aria-label": title }, h("h3", {}, title), ...content);

export class Details {
  #about = h("div", { class: "stack loose" });
  #problem = h("p", { class: "problem", role: "alert" });
  #history = h("div");
  element = h("div", { class: "details stack loose" }, this.#problem, this.#about, this.#history);
  /** @type {RunList | undefined} */
  runs;
  /** @type {string | undefined} */
  #instance;
  #drawn = { about: "", instances: "" };
  #loads = Promise.resolve();
  #open;

  /**
   * @param {string} id
   * @param {(application: Application) => void} open
   */
  constructor(id, open) {
    this.id = id;
    this.#open = open;
  }

  /** Loads take turns, so the newest stands. @param {Install | undefined} failure */
  load(failure) {
    this.#loads = this.#loads.then(() =>
      this.#attempt(async () => {
        /** @type {AppRecord} */
        const record = await request("GET", route`/api/applications/${this.id}`);
        const drawn = {
          about: JSON.stringify([record, failure]),
          instances: JSON.stringify(record.instances),
        };
        if (drawn.about !== this.#drawn.about) this.#drawAbout(record, failure);
        if (drawn.instances !== this.#drawn.instances) this.#drawHistory(record.instances);
        this.#drawn = drawn;
      }),
    );
  }

  /** @param {() => Promise<unknown>} work */
  async #attempt(work) {
    try {
      await work();
      fill(this.#problem);
    } catch (error) {
      fill(this.#problem, explain(error));
    }
  }

  /**
   * @param {AppRecord} record
   * @param {Install | undefined} failure
   */
  #drawAbout(record, failure) {
    const { application, versions, instances } = record;
    const { id, title, description, source, capabilities, trusted, waivers } = application;
    const projects = instances.flatMap(({ project }) => project || []);
    const waived = versions.find(({ active }) => active)?.waived_cases ?? [];
    const heading = h("div", {}, h("h2", {}, title), h("p", { class: "muted" }, description));
    fill(
      this.#about,
      h("header", {}, emblem(application), heading, ...statusBadges(application)),
      h("div", { class: "actions start" }, ...this.#buttons(record)),
      this.#preparation(application),
      failure && section("The last update failed", diagnosticList(failure.diagnostics)),
      facts([
        ["Id", h("code", {}, id)],
        ["Source", h("code", {}, source)],
        ["May", capabilityList(capabilities) || "Nothing beyond showing its page"],
        ["Confinement", trusted && badge("Trusted: runs unconfined", "warning")],
        ["Waivers", codeList(waivers)],
        ["Waived cases", codeList(waived)],
        ["Projects", projects.length > 0 && h("ul", { class: "plain" }, ...projects.map(projectRow))],
      ]),
      versions.length > 0 &&
        section(
          "Versions",
          h("ul", { class: "rows" }, ...versions.map((each) => versionRow(application, each))),
        ),
    );
  }

  /** @param {AppRecord} record */
  #buttons({ application, versions, rollback_to: earlier }) {
    const { installed, enabled, hidden } = application;
    /** @param {{ hidden?: boolean, enabled?: boolean }} body */
    const set = (body) => () => this.#attempt(() => actions.change(application, body));
    const update = () => askToUpdate(application);
    if (!installed) {
      return [
        button("Reinstall", update, { kind: "primary" }),
        button("Delete data", () => actions.askToPurge(application), { kind: "danger" }),
      ];
    }
    const previous = versions.find(({ digest }) => digest === earlier);
    return [
      enabled && button("Open", () => this.#open(application), { kind: "primary" }),
      button("Update", update),
      previous && button("Roll back", () => actions.askToSwitch(application, previous)),
      button("Rename", () => actions.askToRename(application)),
      button(hidden ? "Unhide" : "Hide", set({ hidden: !hidden }), { key: "hide" }),
      enabled
        ? button("Disable", () => actions.askToDisable(application), { key: "enable" })
        : button("Enable", set({ enabled: true }), { key: "enable" }),
      button("Uninstall", () => actions.askToUninstall(application), { kind: "danger" }),
    ];
  }

  /** @param {Application} application */
  #preparation({ id, preparation }) {
    const path = route`/api/applications/${id}/prepare`;
    const retry = () => this.#attempt(() => request("POST", path, { body: {} }));
    const notice = preparationNotice(preparation, retry);
    return notice && banner(notice);
  }

  /** @param {Instance[]} instances */
  #drawHistory(instances) {
    const list = h("div");
    const options = instances.map(({ id, project }) =>
      h("option", { value: id, selected: id === this.#instance }, project),
    );
    const choice = h("select", { onchange: () => showRuns() }, ...options);
    const showRuns = () => {
      this.#instance = choice.value;
      this.runs = choice.value ? new RunList(choice.value) : undefined;
      fill(list, this.runs?.element ?? h("p", { class: "muted" }, "It has not been opened yet."));
    };
    showRuns();
    fill(this.#history, section("Runs", instances.length > 1 && field("Project", choice), list));
  }
}

/** @param {string[]} texts */
function codeList(texts) {
  const items = texts.map((text) => h("li", {}, h("code", {}, text)));
  return items.length > 0 && h("ul", { class: "plain" }, ...items);
}

/** @param {string} project */
function projectRow(project) {
  const moved = () => actions.askWhereItMoved(project);
  const action = button("It moved…", moved, { kind: "quiet small", key: project });
  return h("li", {}, h("code", {}, project), " ", action);
}

/**
 * @param {Application} application
 * @param {Version} version
 */
function versionRow(application, version) {
  const { digest, active, registered_at: registered, added_capabilities: added } = version;
  const choose = () => actions.askToSwitch(application, version);
  return h(
    "li",
    {},
    h("strong", {}, version.version),
    h("code", { title: digest }, digest.slice(0, 12)),
    ...added.map((capability) => badge(`adds ${capability}`)),
    version.waivers.length > 0 && badge("has waivers", "warning"),
    time(registered),
    application.installed &&
      (active ? badge("Active", "good") : button("Use this version", choose, { kind: "small", key: digest })),
  );
}
