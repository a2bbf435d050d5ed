// The apps that are open, one tab for each instance. A tab is a frame of that instance's view page.

import { request, route } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { uniqueId } from "../lib/forms.js";
import { openInstance } from "./opening.js";

/** What is kept of a tab. @typedef {{ app: string, instance?: string, project?: string | null }} Place */
/** @typedef {Place & { panel: HTMLElement }} Tab */

export class Tabs {
  /** @type {Tab[]} */
  all = [];
  /** The panel in front: a tab's, or one of the launcher's own. */
  front;
  /** @type {HTMLElement | undefined} */
  #focused;
  #stage;
  #home;
  #changed;

  /**
   * @param {HTMLElement} stage holds every panel
   * @param {HTMLElement} home the panel that is left when all tabs are closed
   * @param {() => void} changed
   */
  constructor(stage, home, changed) {
    this.#stage = stage;
    this.#home = home;
    this.front = home;
    this.#changed = changed;

    // A frame can take the focus from behind: Chromium gives it to one that has just been hidden.
    addEventListener("focusin", ({ target }) => {
      this.#focused = /** @type {HTMLElement} */ (target);
    });
    addEventListener("blur", () => setTimeout(() => this.#takeFocusBack()));
  }

  get active() {
    return this.all.find(({ panel }) => panel === this.front);
  }

  /** A tab that loads nothing until it is shown. @param {Place} place */
  add({ app, instance, project }) {
    const panel = h("section", { id: uniqueId(), role: "tabpanel", hidden: true });
    /** @type {Tab} */
    const tab = { app, instance, project, panel: this.#stage.appendChild(panel) };
    this.all.push(tab);
    return tab;
  }

  /** Shows the app's tab, making one if it has none. @param {import("../lib/types.js").Application} app */
  open({ id, projects }) {
    const own = this.all.filter((tab) => tab.app === id);
    const tab = own.find(({ project }) => project === projects[0]) ?? own[0];
    this.show((tab ?? this.add({ app: id })).panel);
    this.focusApp();
  }

  /** @param {string} app */
  openAnotherProject(app) {
    const tab = this.all.find((other) => other.app === app && !other.instance);
    const chooser = tab ?? this.add({ app });
    if (!tab) void this.#load(chooser, true);
    this.show(chooser.panel);
  }

  /** @param {HTMLElement} panel */
  show(panel) {
    this.front.hidden = true;
    this.front = panel;
    panel.hidden = false;
    if (this.active && !panel.hasChildNodes()) void this.#load(this.active, false);
    this.#changed();
  }

  #takeFocusBack() {
    if (!document.activeElement?.closest("[hidden]")) return;
    this.#focused?.focus();
    if (this.#focused instanceof HTMLIFrameElement) this.focusApp();
  }

  focusApp() {
    const frame = this.front.querySelector("iframe");
    if (frame) this.#focused = frame;
    frame?.focus();
    frame?.contentWindow?.postMessage("focus", location.origin);
  }

  /** @param {Tab} tab */
  close(tab) {
    const index = this.all.indexOf(tab);
    this.all.splice(index, 1);
    tab.panel.remove();
    const neighbour = this.all[index] ?? this.all[index - 1];
    this.show(tab.panel === this.front ? (neighbour?.panel ?? this.#home) : this.front);
  }

  /**
   * Closes the tabs of apps that were uninstalled, and follows projects that moved.
   * @param {import("./catalog.js").Catalog} catalog
   */
  async reconcile(catalog) {
    const gone = this.all.filter((tab) => !catalog.find(tab.app)?.installed);
    const others = gone.filter((tab) => tab !== this.active);
    // The one in front goes last, so that no other doomed tab is shown and loaded.
    for (const tab of new Set([...others, ...gone])) this.close(tab);

    for (const tab of [...this.all]) {
      const { app, instance, project } = tab;
      if (!instance || !project || catalog.find(app)?.projects.includes(project)) continue;
      const opened = await lookUp(instance).catch(() => null);
      if (opened) tab.project = opened.project;
      this.#changed();
    }
  }

  /**
   * @param {Tab} tab
   * @param {boolean} choose
   */
  async #load(tab, choose) {
    if (tab.instance) {
      fill(tab.panel, h("div"));
      // The app may have been purged and installed anew since this tab was kept.
      const problem = await lookUp(tab.instance).catch((error) => error);
      if (problem.code === "not-found") tab.instance = undefined;
    }
    if (!tab.instance) {
      const opened = await openInstance(tab.panel, tab.app, { choose });
      if (!opened || !this.all.includes(tab)) return;
      const twin = this.all.find(({ instance }) => instance === opened.instance_id);
      if (twin) {
        if (tab === this.active) this.show(twin.panel);
        return this.close(tab);
      }
      Object.assign(tab, { instance: opened.instance_id, project: opened.project });
    }
    const src = route`/view/${tab.instance ?? ""}`;
    fill(tab.panel, h("iframe", { src, allow: "clipboard-write *" }));
    if (tab === this.active && document.activeElement === document.body) this.focusApp();
    this.#changed();
  }
}

/**
 * @param {string} instance
 * @returns {Promise<import("../lib/types.js").Opened>}
 */
const lookUp = (instance) => request("GET", route`/api/application-instances/${instance}`);
