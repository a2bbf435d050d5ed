// "Verify now": `opkit verify` on the folder as it is, followed as it runs.

import { request } from "/shell/lib/api.js";
import { banner, button, fill, h } from "/shell/lib/dom.js";
import { explain } from "/shell/lib/forms.js";
import { badge, diagnosticList, progressBar } from "/shell/lib/parts.js";

/** @param {import("./status.js").Watch} watch */
export function verifyPanel(watch) {
  const problem = h("p", { class: "problem", role: "alert" });
  const outcome = h("div", { class: "stack" });
  let running = false;

  function press() {
    fill(problem);
    const method = running ? "DELETE" : "POST";
    request(method, "/api/inspector/verification").catch((error) => fill(problem, explain(error)));
  }
  const trigger = button("Verify now", press, { kind: "primary" });

  watch(({ verification }) => {
    running = verification !== null && verification.report === null;
    trigger.textContent = running ? "Stop verifying" : "Verify now";
    trigger.classList.toggle("primary", !running);
    const { progress, report } = verification ?? {};
    if (report) fill(outcome, ...verdict(report));
    else if (!running) fill(outcome);
    else fill(outcome, progressBar("Verifying", progress), h("small", {}, progress?.message ?? "Building…"));
  });

  const about =
    "Plays the scenarios in a browser of its own, through reopening, restarts, double clicks and model failures. The data here is not touched.";
  return h("div", { class: "stack" }, h("p", { class: "muted" }, about), trigger, problem, outcome);
}

/** @param {import("./status.js").Report} report */
function verdict({ ok, diagnostics, cases = [] }) {
  const byStatus = Map.groupBy(cases, ({ status }) => status);
  const detail = [...byStatus].map(([status, group]) => `${group.length} ${status}`).join(", ");
  const failed = [...(byStatus.get("failed") ?? []), ...(byStatus.get("error") ?? [])];
  const rows = failed.map(({ id, status }) => h("li", {}, badge(status, "danger"), h("code", {}, id)));
  return [
    ok
      ? banner({ icon: "circle-check", tone: "good", title: "Verification passed.", detail })
      : banner({ icon: "circle-x", tone: "danger", title: "Verification failed.", detail }),
    diagnosticList(diagnostics),
    rows.length > 0 && h("ul", { class: "rows", "aria-label": "Failed cases" }, ...rows),
    rows.length > 0 &&
      h("small", {}, "Timelines and screenshots: ", h("code", {}, ".opkit/report/index.html")),
  ];
}
