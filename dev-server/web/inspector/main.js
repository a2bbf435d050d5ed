// The inspector beside the app in `opkit dev`.

import { button, h, iconButton } from "/shell/lib/dom.js";
import { uniqueId } from "/shell/lib/forms.js";
import { RunList } from "/shell/lib/runs.js";
import { moveBetweenTabs } from "/shell/lib/tablist.js";
import { conditions } from "./conditions.js";
import { answerForm, operationsPanel } from "./operations.js";
import { RecordPanel } from "./record.js";
import { statePanel } from "./state.js";
import { watchStatus } from "./status.js";
import { verifyPanel } from "./verify.js";

const OPEN_KEY = "opkit.inspector";
const ROOM_FOR_BOTH = "(width >= 900px)";

/**
 * Appends the inspector to the body, beside the element that holds the view.
 * @param {import("/shell/view/view.js").View} view
 */
export function mountInspector(view) {
  const status = watchStatus(view);
  const record = new RecordPanel(view);
  const runs = new RunList(view.instanceId, (run, path) =>
    answerForm(run, path, (answer) => record.recording?.answered(run, answer)),
  );
  view.on("run", ({ run }) => runs.show(run));
  view.on("connection", ({ connected }) => connected && runs.load());

  const operations = operationsPanel(view, (run) => {
    record.recording?.ran(run);
    select("Runs");
    const row = runs.show(run);
    row?.setAttribute("open", "");
    row?.querySelector("summary")?.focus();
  });
  const panels = Object.entries({
    State: statePanel(view),
    Runs: runs.element,
    Operations: operations,
    Record: record.element,
    Verify: verifyPanel(status),
  }).map(([name, content]) => {
    const panel = h("section", { id: uniqueId(), role: "tabpanel", "aria-label": name }, content);
    const onclick = () => select(name);
    return { name, panel, tab: h("button", { role: "tab", "aria-controls": panel.id, onclick }, name) };
  });

  /** @param {string} chosen */
  function select(chosen) {
    for (const { name, panel, tab } of panels) {
      panel.hidden = name !== chosen;
      tab.ariaSelected = String(name === chosen);
      tab.tabIndex = name === chosen ? 0 : -1;
    }
  }
  select("State");

  const title = h("strong");
  view.on("opened", ({ application }) => {
    title.textContent = application.title;
  });
  const hide = iconButton("Hide the inspector", "panel-right-close", () => toggle(false));
  const show = button("Inspector", () => toggle(true), { icon: "panel-right-open", kind: "quiet opener" });
  const tabs = panels.map(({ tab }) => tab);
  const inspector = h(
    "aside",
    { class: "inspector", "aria-label": "Inspector" },
    h(
      "header",
      {},
      h("img", { src: "/shell/logo.svg", alt: "", width: 20, height: 20 }),
      title,
      iconButton("Reload the app", "rotate-cw", () => view.reload()),
      hide,
    ),
    conditions(view, status, () => record.recording?.add({ restart: true })),
    h("div", { role: "tablist", "aria-label": "Inspector", onkeydown: moveBetweenTabs }, ...tabs),
    ...panels.map(({ panel }) => panel),
  );

  /** @param {boolean} open */
  function setOpen(open) {
    inspector.hidden = !open;
    show.hidden = open;
  }

  /** @param {boolean} open */
  function toggle(open) {
    setOpen(open);
    localStorage.setItem(OPEN_KEY, String(open));
    (open ? hide : show).focus();
  }

  setOpen(matchMedia(ROOM_FOR_BOTH).matches && localStorage.getItem(OPEN_KEY) !== "false");
  document.body.append(inspector, show);
}
