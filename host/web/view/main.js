// The page at /view/{instance}: one view, filling the window.

import { mountView } from "./view.js";

const instanceId = decodeURIComponent(location.pathname.slice("/view/".length));
const view = mountView(document.body, instanceId);

view.on("opened", ({ application }) => {
  document.title = application.title;
});

// Keys belong to the app, unless the person is at work in the page around this one.
const focusApp = () => view.element.querySelector("iframe")?.focus();
view.on("load", () => document.hasFocus() && focusApp());
addEventListener("message", ({ origin, data }) => {
  if (origin === location.origin && data === "focus") focusApp();
});
