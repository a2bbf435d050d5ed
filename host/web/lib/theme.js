// Light or dark: the person's choice, shared by every shell page of this origin.

/** @typedef {"system" | "light" | "dark"} Theme */

const THEME_KEY = "opkit.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
/** @type {Set<() => void>} */
const listeners = new Set();

/** @returns {Theme} */
export function theme() {
  const stored = localStorage.getItem(THEME_KEY);
  return stored === "light" || stored === "dark" ? stored : "system";
}

/** @param {Theme} choice */
export function setTheme(choice) {
  localStorage.setItem(THEME_KEY, choice);
  apply();
}

/** @returns {Appearance} */
export function appearance() {
  const choice = theme();
  const system = systemIsDark.matches ? "dark" : "light";
  return { themeMode: choice === "system" ? system : choice, lang: navigator.language };
}

/**
 * @param {() => void} listener
 * @param {AbortSignal} [signal]
 */
export function onThemeChange(listener, signal) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
}

function apply() {
  document.documentElement.dataset.theme = theme();
  for (const listener of listeners) listener();
}

systemIsDark.addEventListener("change", apply);
addEventListener("storage", ({ key }) => key === THEME_KEY && apply());
apply();
