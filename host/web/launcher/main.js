// The page at `/`: the launcher, its tabs and the management page.

import { banner, fill, h, placeholder, RECONNECTING, SIGNED_OUT } from "../lib/dom.js";
import { explain } from "../lib/forms.js";
import { onThemeChange, setTheme, theme } from "../lib/theme.js";
import { askToInstall } from "../manage/installs.js";
import { mountManagement } from "../manage/page.js";
import { drawBar } from "./bar.js";
import { Catalog } from "./catalog.js";
import { mountHome } from "./home.js";
import { loadPreferences, storePreferences } from "./preferences.js";
import { Tabs } from "./tabs.js";

const bar = h("header", { class: "bar", hidden: true });
const notice = h("div");
const home = h("section", { id: "home", role: "tabpanel" });
const manage = h("section", { id: "manage", role: "tabpanel", hidden: true });
const stage = h("main", {}, home, manage);
document.body.append(bar, notice, stage);

const catalog = new Catalog();
const tabs = new Tabs(stage, home, changed);
/** @type {"waiting" | "restoring" | "restored"} */
let session = "waiting";

const open = tabs.open.bind(tabs);
const management = mountManagement(manage, catalog, open);
mountHome(home, catalog, {
  open,
  manage: () => tabs.show(manage),
  install: () => {
    tabs.show(manage);
    askToInstall();
  },
});

onThemeChange(changed);
catalog.watch(async () => {
  if (!catalog.problem && session === "waiting") await restore();
  if (!catalog.problem) void tabs.reconcile(catalog);
  changed();
});

async function restore() {
  session = "restoring";
  // Tabs that cannot be read are no reason to keep someone from their apps.
  const kept = await loadPreferences().catch(() => null);
  const restored = (kept?.tabs ?? []).map((place) =>
    catalog.find(place.app)?.installed ? tabs.add(place) : undefined,
  );
  if (kept?.theme) setTheme(kept.theme);
  const front = location.pathname === "/manage" ? manage : restored[kept?.front ?? -1]?.panel;
  if (tabs.front === home) tabs.show(front ?? home);
  session = "restored";
}

function changed() {
  drawProblem();
  if (session !== "restored") return;
  bar.hidden = false;
  drawBar(bar, catalog, tabs, { home, manage });
  management.setVisible(tabs.front === manage);
  history.replaceState(null, "", tabs.front === manage ? "/manage" : "/");

  const opened = tabs.all.filter(({ instance }) => instance);
  const front = opened.findIndex(({ panel }) => panel === tabs.front);
  const places = opened.map(({ app, instance, project }) => ({ app, instance, project }));
  storePreferences({ theme: theme(), tabs: places, front: front < 0 ? undefined : front });
}

function drawProblem() {
  const { problem, applications } = catalog;
  /** @type {import("../lib/dom.js").Message} */
  let message = { icon: "triangle-alert", tone: "danger", title: "The apps could not be listed." };
  if (problem?.code === "disconnected" || problem?.code === "stopping") message = RECONNECTING;
  else if (problem?.status === 401) message = SIGNED_OUT;
  else if (problem) message.detail = explain(problem);

  if (problem && !applications) fill(home, placeholder(message));
  // An app's tab says for itself when the host is down.
  fill(notice, problem && applications && !tabs.active && banner(message));
}
