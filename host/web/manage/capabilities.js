// Capabilities in the words of someone who decides whether to allow them.

import { h } from "../lib/dom.js";

/** @type {Record<string, string>} */
const MEANINGS = {
  "storage.app": "Store its own data",
  "storage.files": "Keep files in its own folder",
  "model.invoke": "Send text and images to your model",
  "files.project.read": "Read the project’s files",
  "files.project.write": "Change the project’s files",
};

/** @param {string[]} capabilities */
export function capabilityList(capabilities) {
  const items = capabilities.map((name) => h("li", {}, MEANINGS[name], " ", h("code", {}, name)));
  return items.length > 0 && h("ul", { class: "plain" }, ...items);
}
