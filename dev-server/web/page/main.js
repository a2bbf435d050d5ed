// The dev page: the app's view, kept at the newest good build, with its problems on top.

import { asHostError, request } from "/shell/lib/api.js";
import { fill, h, placeholder, RECONNECTING, SIGNED_OUT } from "/shell/lib/dom.js";
import { subscribe } from "/shell/lib/events.js";
import { mountView } from "/shell/view/view.js";
import { Problems } from "./problems.js";

/**
 * @typedef {object} Status
 * @property {string | null} instance_id unset until there has been a good build
 * @property {number} reloads
 * @property {number} restyles
 * @property {import("./problems.js").Problem[]} errors
 */

/** A page that fails in a loop must not flood the terminal. */
const MOST_PAGE_ERRORS = 20;

const stage = /** @type {HTMLElement} */ (document.getElementById("stage"));
const notice = stage.appendChild(h("div", { class: "stage-notice" }));
const problems = new Problems(stage);
/** @type {ReturnType<typeof mountView> | undefined} */
let view;
/** @type {Status | undefined} */
let shown;
/** What the page has reported since it last changed. @type {Set<string>} */
const reported = new Set();

function forgetPageErrors() {
  reported.clear();
  problems.clearPageErrors();
}

/** @param {unknown} error */
async function reportPageError(error) {
  const text = JSON.stringify(error);
  if (reported.has(text) || reported.size >= MOST_PAGE_ERRORS) return;
  reported.add(text);
  const traced = await request("POST", "/api/dev/page-errors", { body: error }).catch(() => undefined);
  if (traced && reported.has(text)) problems.addPageError(traced);
}

/** @param {string} instanceId */
function mount(instanceId) {
  const mounted = mountView(stage, instanceId, { follow: true });
  stage.prepend(mounted.element);
  mounted.on("opened", ({ application }) => {
    document.title = `${application.title} · opkit dev`;
  });
  mounted.on("page-error", reportPageError);
  mounted.on("dev", forgetPageErrors);
  mounted.on("message", (message) => message?.opkit === "reload" && reload());
  // The inspector's modules wait until the app's own have loaded.
  const inspect = async () => (await import("../inspector/main.js")).mountInspector(mounted);
  mounted.element.addEventListener("load", inspect, { capture: true, once: true });
  return mounted;
}

function reload() {
  forgetPageErrors();
  void view?.reload();
}

/** Runs in the app's frame: swaps each linked sheet once its new text has loaded, so nothing flashes. */
function reloadSheets() {
  for (const link of document.querySelectorAll("link")) {
    if (!link.sheet) continue;
    const fresh = /** @type {HTMLLinkElement} */ (link.cloneNode());
    fresh.href = Object.assign(new URL(link.href), { search: `?${Date.now()}` }).href;
    fresh.onload = () => link.remove();
    link.after(fresh);
  }
  for (const style of document.querySelectorAll("style")) {
    if (style.textContent?.includes("@import")) style.replaceChildren(style.textContent);
  }
}

/** @param {Status} status */
function show(status) {
  const before = shown;
  shown = status;
  problems.setBuildErrors(status.errors, status.instance_id !== null);
  fill(notice);
  if (!view) view = status.instance_id ? mount(status.instance_id) : undefined;
  else if (status.instance_id && status.instance_id !== view.instanceId) location.reload();
  else if (status.reloads !== before?.reloads) reload();
  else if (status.restyles !== before.restyles) view.inject(`(${reloadSheets})()`);
}

let lookups = Promise.resolve(true);
let broadcasts = 0;

/** Resolves with whether the server answered. */
function lookUp() {
  lookups = lookups.then(async () => {
    const heard = broadcasts;
    try {
      const status = await request("GET", "/api/dev/status");
      // A broadcast that came meanwhile is at least as new.
      if (heard === broadcasts) show(status);
      return true;
    } catch (error) {
      if (!view) fill(notice, placeholder(asHostError(error).status === 401 ? SIGNED_OUT : RECONNECTING));
      return false;
    }
  });
  return lookups;
}

void lookUp();
subscribe({
  only: ["dev-status"],
  probe: lookUp,
  onConnection: (connected) => connected && lookUp(),
  onEvent(status) {
    broadcasts += 1;
    show(/** @type {Status} */ (/** @type {unknown} */ (status)));
  },
});
