// The page at /view/{instance}: one view, filling the window.

import { mountView } from "./view.js";

function mount() {
  const instanceId = decodeURIComponent(location.pathname.slice("/view/".length));
  const mounted = mountView(document.body, instanceId);
  mounted.on("opened", ({ application }) => {
    document.title = application.title;
  });
  // Keys belong to the app, unless the person is at work in the page around this one.
  mounted.on("load", () => (!frameElement || frameElement === parent.document.activeElement) && focusApp());
  return mounted;
}

let view = mount();
const focusApp = () => view.element.querySelector("iframe")?.focus();

addEventListener("message", ({ origin, data }) => {
  if (origin === location.origin && data === "focus") focusApp();
});

// Following the address without loading this page again is what lets `opkit verify` open views fast.
addEventListener("popstate", () => {
  view.dispose();
  view = mount();
});
