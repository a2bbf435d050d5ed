// An app's face: its glyph on a colour that its id decides.

import { h, icon } from "../lib/dom.js";

/** Spaced so that any two differ at a glance, and none is muddy. */
const HUES = [245, 50, 20, 175, 310, 210, 275, 145, 350];

/** @param {{ id: string, icon?: string | null }} application */
export function emblem({ id, icon: glyph }) {
  const hash = [...id].reduce((sum, letter) => (sum * 53 + letter.charCodeAt(0)) % 65521, 0);
  const element = h("span", { class: "emblem" }, icon(glyph ?? "app-window"));
  element.style.setProperty("--hue", String(HUES[hash % HUES.length]));
  return element;
}
