// Installing and updating: the question, then a card that follows the host's work.

import { folderField } from "../launcher/folders.js";
import { request, route } from "../lib/api.js";
import { button, fill, h, icon, iconButton } from "../lib/dom.js";
import { ask, explain, field } from "../lib/forms.js";
import { diagnosticList, progressBar } from "../lib/parts.js";
import { capabilityList } from "./capabilities.js";

/** @import { Application, Install } from "../lib/types.js" */

/** @param {{ source: string, trust: boolean, allow: string[] }} body */
const install = (body) => request("POST", "/api/installs", { body });

/** The two choices that weaken an install, folded away. @param {Application} [current] */
function exceptions(current) {
  const trust = h("input", { type: "checkbox", checked: current?.trusted });
  const allow = h("input", { value: current?.waivers.join(" "), spellcheck: "false" });
  const element = h(
    "details",
    { open: trust.checked || allow.value !== "" },
    h("summary", {}, "Exceptions"),
    h(
      "div",
      { class: "stack" },
      field("Waived cases", allow, "Globs of verification cases that may fail, split by spaces."),
      field("Trust it to run unconfined", trust, "Its Python can then reach all that you can."),
    ),
  );
  const chosen = () => ({ trust: trust.checked, allow: allow.value.split(/\s+/).filter(Boolean) });
  return { element, chosen };
}

export function askToInstall() {
  const source = folderField("Folder or git URL", "The app is built and verified first.");
  const { element, chosen } = exceptions();
  const submit = async () => install({ source: await source.path(), ...chosen() });
  ask({ title: "Install an app", confirm: "Install", submit }, source.element, element);
}

/** @param {Application} application */
export function askToUpdate(application) {
  const { title, source, installed } = application;
  const { element, chosen } = exceptions(application);
  const verb = installed ? "Update" : "Reinstall";
  ask(
    { title: `${verb} ${title}?`, confirm: verb, submit: () => install({ source, ...chosen() }) },
    h("p", {}, "opkit verifies what is now at ", h("code", {}, source), " against your data."),
    h("p", { class: "muted" }, "If it fails, nothing changes."),
    element,
  );
}

/** @param {Install} job */
const isOver = ({ status }) => ["installed", "failed", "cancelled"].includes(status);

/** How each stage looks. @type {Record<Install["status"], { icon: string, verb: string, tone?: string }>} */
const STAGES = {
  fetching: { icon: "download", verb: "Fetching" },
  confirming: { icon: "shield-alert", verb: "Confirm", tone: "warning" },
  verifying: { icon: "flask-conical", verb: "Verifying" },
  installed: { icon: "circle-check", verb: "Installed", tone: "good" },
  failed: { icon: "circle-x", verb: "Could not install", tone: "danger" },
  cancelled: { icon: "circle-slash", verb: "Cancelled installing", tone: "muted" },
};

/** The host's recent installs. Those that this page saw at work have a card until it is dismissed. */
export class Installs {
  element = h("div", { class: "installs stack" });
  /** Oldest first. @type {Map<string, Install>} */
  #jobs = new Map();
  /** @type {Map<string, { card: HTMLElement, progress: HTMLElement, status?: string }>} */
  #cards = new Map();

  async load() {
    /** @type {{ installs: Install[] }} */
    const { installs } = await request("GET", "/api/installs");
    // A host that was restarted has forgotten what it was doing.
    for (const job of this.#jobs.values()) {
      if (!isOver(job) && !installs.some(({ id }) => id === job.id)) {
        const message = "The host stopped before this was finished.";
        this.show({ ...job, status: "failed", diagnostics: [{ severity: "error", message }] });
      }
    }
    for (const job of installs) {
      const known = this.#jobs.get(job.id);
      if (known ? !isOver(known) : !isOver(job)) this.show(job);
      else if (!known) this.#jobs.set(job.id, job);
    }
  }

  /** The app's latest install, if that failed. @param {Application} application */
  failureOf({ id, source }) {
    const own = [...this.#jobs.values()].filter((job) => job.application_id === id || job.source === source);
    const latest = own.at(-1);
    return latest?.status === "failed" ? latest : undefined;
  }

  /** @param {Install} job */
  show(job) {
    this.#jobs.set(job.id, job);
    const parts = this.#cards.get(job.id) ?? {
      card: h("article", { class: "card stack tight" }),
      progress: h("div", { class: "stack tight" }),
    };
    if (!this.#cards.has(job.id)) this.element.prepend(parts.card);
    this.#cards.set(job.id, parts);

    const { message = "", done = 0, total } = job.progress ?? {};
    const working = job.status === "fetching" || job.status === "verifying";
    const words = h("small", {}, total ? `${done} of ${total} · ${message}` : message);
    fill(parts.progress, working && progressBar("Progress", job.progress), working && words);
    // Progress must not replace the buttons while someone is pressing one.
    if (parts.status !== job.status) this.#drawCard(parts.card, job, parts.progress);
    parts.status = job.status;
  }

  /**
   * @param {HTMLElement} card
   * @param {Install} job
   * @param {HTMLElement} progress
   */
  #drawCard(card, job, progress) {
    const { icon: glyph, verb, tone = "" } = STAGES[job.status];
    const problem = h("p", { class: "problem", role: "alert" });
    /** @param {string} action */
    const send = (action) => () =>
      request("POST", route`/api/installs/${job.id}/${action}`, { body: {} }).catch((error) =>
        fill(problem, explain(error)),
      );
    const confirming = job.status === "confirming";
    card.dataset.tone = tone;
    fill(
      card,
      h(
        "header",
        {},
        icon(glyph),
        h("strong", { role: "status" }, `${verb} ${job.title ?? job.source}`),
        isOver(job)
          ? iconButton("Dismiss", "x", () => card.remove())
          : button("Cancel install", send("cancel"), { kind: "quiet" }),
        confirming && button("Allow and install", send("confirm"), { kind: "primary" }),
      ),
      confirming && consequences(job),
      progress,
      isOver(job) && diagnosticList(job.diagnostics),
      problem,
    );
  }
}

/** @param {Install} job */
function consequences({ added_capabilities: added, replaces_source: replaced, source }) {
  return h(
    "div",
    { class: "stack tight" },
    replaced &&
      h(
        "p",
        {},
        "This id belongs to the app from ",
        h("code", {}, replaced),
        ". The one from ",
        h("code", {}, source),
        " would replace it and get its data.",
      ),
    added.length > 0 && h("p", {}, "The new version also asks to:"),
    capabilityList(added),
  );
}
