// The bar across the top: the tabs, then what applies to the whole launcher.

import { button, fill, h, icon, iconButton } from "../lib/dom.js";
import { moveBetweenTabs } from "../lib/tablist.js";
import { setTheme, theme } from "../lib/theme.js";
import { emblem } from "./emblem.js";
import { folderName } from "./folders.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Tab, Tabs } from "./tabs.js" */

const THEMES = /** @type {const} */ ({
  system: { icon: "sun-moon", next: "light" },
  light: { icon: "sun", next: "dark" },
  dark: { icon: "moon", next: "system" },
});

let drawn = "";

/**
 * @param {HTMLElement} bar
 * @param {import("./catalog.js").Catalog} catalog
 * @param {Tabs} tabs
 * @param {{ home: HTMLElement, manage: HTMLElement }} panels
 */
export function drawBar(bar, catalog, tabs, { home, manage }) {
  /**
   * @param {HTMLElement} panel
   * @param {Child} mark
   * @param {string} label
   */
  function tabButton(panel, mark, label) {
    const selected = panel === tabs.front;
    panel.ariaLabel = label;
    panel.querySelector(":scope > iframe")?.setAttribute("title", label);
    if (selected) document.title = panel === home ? "opkit" : `${label} – opkit`;
    /** @param {MouseEvent} event */
    const onclick = ({ isTrusted }) => {
      tabs.show(panel);
      // The arrow keys click too, and must leave the focus among the tabs.
      if (isTrusted) tabs.focusApp();
    };
    const state = { "aria-selected": String(selected), tabindex: selected ? 0 : -1 };
    const names = { "aria-controls": panel.id, "aria-label": label, "data-key": panel.id };
    return h("button", { role: "tab", ...state, ...names, onclick }, mark, h("span", {}, label));
  }

  /** @param {Tab} tab */
  function appTab(tab) {
    const application = catalog.find(tab.app);
    const title = application?.title ?? tab.app;
    const label = tab.project ? `${title} · ${folderName(tab.project)}` : title;
    const main = tabButton(tab.panel, emblem(application ?? { id: tab.app }), label);
    if (tab.project) main.title = tab.project;
    const close = () => {
      tabs.close(tab);
      selectedTab()?.focus();
    };
    const closer = iconButton(`Close ${label}`, "x", close, `close ${tab.panel.id}`);
    closer.tabIndex = main.tabIndex;
    /** @param {KeyboardEvent} event */
    const onkeydown = ({ key }) => key === "Delete" && close();
    /** @param {MouseEvent} event */
    const onauxclick = (event) => event.button === 1 && close();
    return h("div", { class: "tab", onkeydown, onauxclick }, main, closer);
  }

  /** @returns {HTMLElement | null} */
  const selectedTab = () => bar.querySelector("[aria-selected=true]");

  const { active } = tabs;
  const { icon: themeGlyph, next } = THEMES[theme()];
  const logo = h("img", { src: "/shell/logo.svg", alt: "", width: 20, height: 20 });
  const list = h(
    "div",
    { role: "tablist", "aria-label": "Open apps", onkeydown: moveBetweenTabs },
    h("div", { class: "tab fixed" }, tabButton(home, logo, "Apps")),
    h("div", { class: "app-tabs" }, ...tabs.all.map(appTab)),
    h("div", { class: "tab fixed" }, tabButton(manage, icon("settings-2"), "Manage")),
  );
  const another = { icon: "folder-open", kind: "quiet" };
  const tools = [
    active?.project && button("Other project", () => tabs.openAnotherProject(active.app), another),
    iconButton(`Theme: ${theme()}`, themeGlyph, () => setTheme(next), "theme"),
  ];

  // A needless redraw would undo the user's scrolling among the tabs.
  const redrawn = h("header", {}, list, ...tools);
  if (redrawn.innerHTML === drawn) return;
  drawn = redrawn.innerHTML;
  fill(bar, ...redrawn.childNodes);
  selectedTab()?.parentElement?.scrollIntoView({ inline: "nearest", block: "nearest" });
}
