// The management page: installs in progress, the apps in launcher order, and the chosen one.

import { emblem } from "../launcher/emblem.js";
import { request } from "../lib/api.js";
import { button, fill, h, iconButton, placeholder } from "../lib/dom.js";
import { explain } from "../lib/forms.js";
import { Details, statusBadges } from "./details.js";
import { askToInstall, Installs } from "./installs.js";
import { Methods } from "./methods.js";

/** @import { Application } from "../lib/types.js" */

/**
 * @param {HTMLElement} panel
 * @param {import("../launcher/catalog.js").Catalog} catalog
 * @param {(application: Application) => void} open
 */
export function mountManagement(panel, catalog, open) {
  const installs = new Installs();
  const problem = h("p", { class: "problem", role: "alert" });
  const list = h("ul", { class: "app-list", "aria-label": "Apps in launcher order" });
  const chosen = h("div", { class: "card" });
  const columns = h("div", { class: "columns" }, list, chosen);
  const empty = placeholder({
    icon: "package-open",
    title: "No apps are installed",
    detail: "Apps that you install here or with “opkit register” appear on this page.",
  });
  const install = button("Install an app", askToInstall, { icon: "plus", kind: "primary" });
  const header = h("header", {}, h("h1", {}, "Manage apps"), install);
  const methods = new Methods((error) => complain(error));
  const parts = [header, problem, installs.element, columns, empty, methods.element];
  panel.append(h("div", { class: "manage stack loose" }, ...parts));

  /** @type {Details | undefined} */
  let details;
  let visible = false;

  /** @param {unknown} error */
  const complain = (error) => fill(problem, explain(error));

  /** @param {string} id */
  function choose(id) {
    if (details?.id !== id) {
      details = new Details(id, open);
      fill(chosen, details.element);
    }
    draw();
  }

  /**
   * @param {Application[]} ordered
   * @param {number} from
   * @param {number} to
   */
  function move(ordered, from, to) {
    const ids = ordered.map(({ id }) => id);
    ids.splice(to, 0, ...ids.splice(from, 1));
    request("PUT", "/api/application-order", { body: { ids } }).catch(complain);
  }

  /**
   * @param {Application} application
   * @param {Application[]} ordered the installed apps
   */
  function row(application, ordered) {
    const { id, title } = application;
    const index = ordered.indexOf(application);
    /** @type {(direction: string, to: number) => HTMLElement} */
    const mover = (direction, to) => {
      const possible = to in ordered;
      const label = `Move ${title} ${direction}`;
      const shift = () => possible && move(ordered, index, to);
      const element = iconButton(label, `chevron-${direction}`, shift, `${direction} ${id}`);
      // Not `disabled`, which would drop the focus when the app reaches an end of the list.
      element.ariaDisabled = String(!possible);
      return element;
    };
    const current = String(id === details?.id);
    const properties = { "aria-label": title, "aria-current": current, "data-key": id };
    return h(
      "li",
      {},
      h(
        "button",
        { type: "button", ...properties, onclick: () => choose(id) },
        emblem(application),
        h("span", { class: "name" }, title),
        ...statusBadges(application),
      ),
      index >= 0 && h("div", {}, mover("up", index - 1), mover("down", index + 1)),
    );
  }

  function draw() {
    const all = catalog.applications;
    if (!visible || !all || catalog.problem) return;
    const installed = all.filter((application) => application.installed);
    const listed = [...new Set([...installed, ...all])];
    const [first] = listed;
    const application = details && catalog.find(details.id);
    columns.hidden = !first;
    empty.hidden = !columns.hidden;
    if (!application) return first && choose(first.id);
    fill(problem);
    fill(list, ...listed.map((each) => row(each, installed)));
    details?.load(installs.failureOf(application));
  }

  function refresh() {
    void details?.runs?.load();
    methods.load();
    installs.load().then(draw, complain);
  }

  catalog.watch(draw);
  catalog.listen((event) => {
    if (event.type === "ready" && visible) refresh();
    if (event.type === "methods" && visible) methods.load();
    if (event.type === "run" && visible) {
      const shown = details?.runs?.show(event.run);
      // An app's first run may also be the first sign of a new instance.
      if (!shown && event.event.type === "accepted") draw();
    }
    if (event.type === "install") {
      const { status, application_id: id } = event.install;
      installs.show(event.install);
      if (status === "failed") draw();
      if (status === "installed" && id) void catalog.refresh().then(() => choose(id));
    }
  });

  return {
    /** While it is behind another tab, the page asks the host for nothing. @param {boolean} shown */
    setVisible(shown) {
      if (shown === visible) return;
      visible = shown;
      draw();
      if (shown) refresh();
    },
  };
}
