// Where the app stands in relation to the conversation. Only styles change, so the page never reloads.

import { route } from "../lib/api.js";
import { h, icon, iconButton } from "../lib/dom.js";

const MODES = {
  inline: { icon: "rows-2", label: "Inline" },
  beside: { icon: "columns-2", label: "Beside the conversation" },
  full: { icon: "maximize", label: "Full screen" },
};
const MODE_KEY = "opkit.presentation";
const INLINE_HEIGHT = { least: 120, most: 4000 };

/** Runs in the app's frame, and reports the height of its content. */
function measure() {
  const { port } = /** @type {HTMLScriptElement & { port: MessagePort }} */ (document.currentScript);
  let last = { viewport: 0, excess: 0 };
  const observer = new ResizeObserver(() => {
    const height = Math.ceil(document.documentElement.getBoundingClientRect().height);
    const excess = height - innerHeight;
    // A page that is sized by its viewport would otherwise chase its own growth for ever.
    const chasing = last.viewport > 0 && innerHeight !== last.viewport && excess === last.excess;
    last = { viewport: innerHeight, excess };
    if (!chasing) port.postMessage(height);
  });
  observer.observe(document.documentElement);
  port.onmessage = () => observer.disconnect();
}

/**
 * The buttons that choose a presentation for the view.
 * @param {import("../view/view.js").View} view
 */
export function presentations(view) {
  const { element } = view;
  /** @type {MessagePort | undefined} */
  let measuring;

  const preferred = () => (localStorage.getItem(MODE_KEY) === "inline" ? "inline" : "beside");

  function followContent() {
    measuring?.postMessage("stop");
    measuring = undefined;
    if (element.dataset.presentation !== "inline") return;
    measuring = view.inject(`(${measure})()`);
    measuring.onmessage = ({ data }) => {
      const height = Math.min(Math.max(Number(data) || 0, INLINE_HEIGHT.least), INLINE_HEIGHT.most);
      element.style.setProperty("--content-height", `${height}px`);
    };
  }

  /** @param {string} mode */
  function present(mode) {
    element.dataset.presentation = mode;
    for (const choice of choices) choice.ariaPressed = String(choice.dataset.key === mode);
    followContent();
  }

  /** @param {string} mode */
  function choose(mode) {
    if (mode !== "full") localStorage.setItem(MODE_KEY, mode);
    present(mode);
    // Where the browser refuses, the app still fills the view.
    if (mode === "full") element.requestFullscreen().catch(() => {});
    else if (document.fullscreenElement) void document.exitFullscreen();
  }

  const choices = Object.entries(MODES).map(([mode, { icon: glyph, label }]) =>
    iconButton(label, glyph, () => choose(mode), mode),
  );
  element.addEventListener("fullscreenchange", () => document.fullscreenElement || present(preferred()));
  view.on("load", followContent);
  present(preferred());

  const label = "Open as a page of its own";
  const href = route`/view/${view.instanceId}` + location.hash;
  const ownPage = h(
    "a",
    { href, target: "_blank", title: label, "aria-label": label },
    icon("external-link"),
  );
  return h("div", { role: "group", "aria-label": "Presentation" }, ...choices, ownPage);
}
