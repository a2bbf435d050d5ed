// The conditions that the app runs under: its theme and width, and the bad days.

import { request } from "/shell/lib/api.js";
import { button, fill, h } from "/shell/lib/dom.js";
import { explain, field } from "/shell/lib/forms.js";
import { onThemeChange, setTheme, theme } from "/shell/lib/theme.js";

const SLOW_REPLY_MS = 1500;
const WIDTHS = {
  "Fill the window": "100%",
  "Phone, 390": "390px",
  "Tablet, 768": "768px",
  "Desktop, 1280": "1280px",
};
const THEMES = { System: "system", Light: "light", Dark: "dark" };

/**
 * @param {Record<string, string>} choices values by label
 * @param {(value: any) => void} chosen
 */
function choice(choices, chosen) {
  const options = Object.entries(choices).map(([label, value]) => h("option", { value }, label));
  const select = h("select", {}, ...options);
  select.addEventListener("change", () => chosen(select.value));
  return select;
}

/**
 * @param {import("/shell/view/view.js").View} view
 * @param {import("./status.js").Watch} watch
 * @param {() => void} restarting
 */
export function conditions(view, watch, restarting) {
  const problem = h("p", { class: "problem", role: "alert" });
  const themes = choice(THEMES, setTheme);
  const showTheme = () => {
    themes.value = theme();
  };
  onThemeChange(showTheme);
  showTheme();
  const widths = choice(WIDTHS, (width) => view.element.style.setProperty("--app-width", width));

  /** @type {(method: string, path: string, body?: unknown) => Promise<void>} */
  const send = (method, path, body) =>
    request(method, path, { body }).then(
      () => fill(problem),
      (error) => fill(problem, explain(error)),
    );
  const onchange = () =>
    send("PUT", "/api/inspector/switches", { slow_replies: slow.checked, failing_model: failing.checked });
  /** @type {(title: string) => HTMLInputElement} */
  const toggle = (title) => h("input", { type: "checkbox", role: "switch", title, onchange });
  const slow = toggle("Holds each reply to the page, and each model call");
  const failing = toggle("Every model call fails with HTTP 500");
  watch(({ switches }) => {
    slow.checked = switches.slow_replies;
    failing.checked = switches.failing_model;
  });

  // The call goes through at once and its reply is late, which is when users click again.
  view.beforeReply = () => slow.checked && new Promise((late) => setTimeout(late, SLOW_REPLY_MS));

  function restart() {
    restarting();
    void send("POST", "/api/inspector/restart");
  }

  return h(
    "div",
    { class: "conditions stack tight" },
    h("div", { class: "pair" }, field("Theme", themes), field("Width", widths)),
    h(
      "div",
      { class: "switches" },
      field("Slow replies", slow),
      field("Failing model", failing),
      button("Restart host", restart, { kind: "small" }),
    ),
    problem,
  );
}
