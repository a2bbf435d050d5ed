// The new-tab page: a tile for each app that is enabled and not hidden.

import { button, fill, h, placeholder } from "../lib/dom.js";
import { emblem } from "./emblem.js";

/** @import { Application } from "../lib/types.js" */

/** With fewer apps than this, looking is faster than typing. */
const SEARCH_FROM = 9;

/**
 * @param {HTMLElement} panel
 * @param {import("./catalog.js").Catalog} catalog
 * @param {{ open: (application: Application) => void, manage: () => void, install: () => void }} actions
 */
export function mountHome(panel, catalog, { open, manage, install }) {
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search apps" });
  const tiles = h("ul", { class: "tiles" });
  const noMatch = h("p", { class: "muted", role: "status" });
  const page = h("div", { class: "home" }, h("header", {}, h("h1", {}, "Your apps"), search), tiles, noMatch);

  /** @param {Application} application */
  function tile(application) {
    const { id, title, description } = application;
    const onclick = () => open(catalog.find(id) ?? application);
    const properties = { type: "button", title: description, "data-key": id, onclick };
    return h("li", {}, h("button", properties, emblem(application), h("span", {}, title)));
  }

  function draw() {
    const installed = catalog.applications?.filter((application) => application.installed);
    if (!installed) return;
    const shown = installed.filter(({ enabled, hidden }) => enabled && !hidden);
    if (shown.length === 0) return fill(panel, installed.length > 0 ? allPutAway : noApps);

    search.hidden = shown.length < SEARCH_FROM;
    const wanted = search.hidden ? "" : search.value.trim().toLowerCase();
    const matches = shown.filter(({ title }) => title.toLowerCase().includes(wanted));
    fill(tiles, ...matches.map(tile));
    fill(noMatch, matches.length === 0 && `No app is named “${search.value}”.`);
    if (!page.isConnected) fill(panel, page);
  }

  const noApps = placeholder({
    icon: "layout-grid",
    title: "No apps yet",
    detail: h(
      "span",
      {},
      "Install one from a folder or a git URL, or make your own with ",
      h("code", {}, "opkit new my-app"),
      ".",
    ),
    action: button("Install an app", install, { icon: "plus", kind: "primary" }),
  });
  const allPutAway = placeholder({
    icon: "eye-off",
    title: "Every app is hidden or disabled",
    action: button("Manage apps", manage),
  });

  search.addEventListener("input", draw);
  search.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") tiles.querySelector("button")?.click();
  });
  catalog.watch(draw);
}
