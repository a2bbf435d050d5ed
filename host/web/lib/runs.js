// An instance's runs, newest first. Each opens to its events, log and model calls.

import { request, route } from "./api.js";
import { button, fill, h } from "./dom.js";
import { explain } from "./forms.js";
import { badge, codeBlock, facts, time } from "./parts.js";
import { EVENTS_PER_REPLY, isLive } from "./run.js";

/** @import { Child } from "./dom.js" */
/** @import { ModelCall, Run, RunEvent } from "./types.js" */

const PAGE = 25;
const EVENTS_SHOWN = 200;

/** @type {Record<string, "good" | "warning" | "danger" | "muted">} */
const TONES = { completed: "good", failed: "danger", interrupted: "warning", cancelled: "muted" };

/** Draws a way to answer a run's question. @typedef {(run: Run, path: string) => Child} Answerer */

export class RunList {
  /** @type {Map<string, RunRow>} */
  #rows = new Map();
  #list = h("div", { class: "runs" });
  #footer = h("div");
  element = h("div", { class: "stack" }, this.#list, this.#footer);
  #instanceId;
  #answerer;

  /**
   * @param {string} instanceId
   * @param {Answerer} [answerer]
   */
  constructor(instanceId, answerer) {
    this.#instanceId = instanceId;
    this.#answerer = answerer;
    void this.load();
  }

  /** Fetches the newest runs, or those older than `before`. @param {string} [before] */
  async load(before) {
    const path = route`/api/application-instances/${this.#instanceId}/runs?limit=${PAGE}`;
    try {
      /** @type {{ runs: Run[] }} */
      const { runs } = await request("GET", before ? path + route`&before=${before}` : path);
      for (const run of runs) this.show(run);
      const oldest = runs[PAGE - 1];
      fill(
        this.#footer,
        this.#rows.size === 0 && h("p", { class: "muted" }, "Nothing has run yet."),
        oldest && button("Show older runs", () => this.load(oldest.id)),
      );
    } catch (error) {
      fill(this.#footer, h("p", { class: "problem", role: "alert" }, explain(error)));
    }
  }

  /** Adds a run, or brings its row up to date. @param {Run} run */
  show(run) {
    if (run.instance_id !== this.#instanceId) return undefined;
    let row = this.#rows.get(run.id);
    if (!row) {
      if (this.#rows.size === 0) fill(this.#footer);
      row = new RunRow(run, this.#answerer);
      this.#rows.set(run.id, row);
      const started = Date.parse(run.created_at);
      const older = [...this.#list.children].find((other) => startOf(other) < started);
      this.#list.insertBefore(row.element, older ?? null);
    }
    row.update(run);
    return row.element;
  }
}

/** @param {Element} row */
const startOf = (row) => Date.parse(row.querySelector("time")?.dateTime ?? "");

class RunRow {
  #summary = h("summary");
  #controls = h("div", { class: "stack" });
  #record = h("div");
  element = h(
    "details",
    { ontoggle: () => this.#fetchRecord() },
    this.#summary,
    this.#controls,
    this.#record,
  );
  /** @type {RunEvent[]} */
  #events = [];
  #fetching = false;
  #outdated = false;
  #controlsFor = "";
  #run;
  #answerer;

  /**
   * @param {Run} run
   * @param {Answerer | undefined} answerer
   */
  constructor(run, answerer) {
    this.#run = run;
    this.#answerer = answerer;
  }

  /** @param {string} [action] */
  #path(action = "") {
    const { id, instance_id } = this.#run;
    return route`/api/application-runs/${id}` + action + route`?instance=${instance_id}`;
  }

  /** @param {Run} latest */
  update(latest) {
    this.#drawStatus(latest);
    void this.#fetchRecord();
  }

  /** @param {Run} latest */
  #drawStatus(latest) {
    // A reply can be older than an event that overtook it.
    if (isLive(this.#run.status) || !isLive(latest.status)) this.#run = latest;
    const run = this.#run;
    const status = run.question ? "asking" : run.status;
    const name = h("strong", {}, run.operation);
    fill(this.#summary, name, " ", badge(status, TONES[status]), " ", time(run.created_at));

    // Redrawn only when they change, so that progress does not wipe a half-typed answer.
    const controlsFor = `${run.status} ${run.question?.request_id}`;
    if (controlsFor !== this.#controlsFor) {
      this.#controlsFor = controlsFor;
      fill(
        this.#controls,
        run.question && this.#answerer?.(run, this.#path("/answer")),
        run.status === "running" && button("Cancel run", () => this.#cancel(), { kind: "danger" }),
      );
    }
  }

  async #cancel() {
    try {
      this.update(await request("POST", this.#path("/cancel"), { body: {} }));
    } catch (error) {
      this.#showProblem(error);
    }
  }

  /** @param {unknown} error */
  #showProblem(error) {
    fill(this.#record, h("p", { class: "problem", role: "alert" }, explain(error)));
  }

  /** One fetch at a time, however fast the run's events come. */
  async #fetchRecord() {
    this.#outdated = true;
    if (this.#fetching) return;
    this.#fetching = true;
    try {
      while (this.#outdated && this.element.open) {
        const after = this.#events.at(-1)?.sequence ?? 0;
        this.#outdated = false;
        const { events, ...run } = await request("GET", `${this.#path()}&after=${after}`);
        if (!this.#outdated) this.#drawStatus(run);
        this.#events = [...this.#events, ...events].slice(-EVENTS_SHOWN);
        if (events.length >= EVENTS_PER_REPLY) this.#outdated = true;
        else this.#drawRecord(await request("GET", this.#path("/log")));
      }
    } catch (error) {
      this.#showProblem(error);
    } finally {
      this.#fetching = false;
    }
  }

  /** @param {{ log: string, model_calls: ModelCall[] }} record */
  #drawRecord({ log, model_calls: calls }) {
    const { id, input, result, error, status, question } = this.#run;
    fill(
      this.#record,
      facts([
        ["Input", codeBlock(JSON.stringify(input, null, 2))],
        ["Question", question && codeBlock(question.question)],
        ["Result", status === "completed" && codeBlock(result)],
        ["Error", error && h("p", { class: "problem" }, error)],
        ...calls.flatMap(modelCallRows),
        ["Log", log && codeBlock(log)],
        ["Events", codeBlock(this.#events.map(eventLine).join("\n"))],
        ["Run", h("code", {}, id)],
      ]),
    );
  }
}

/** @param {RunEvent} event */
function eventLine({ sequence, type, status, value, question, message }) {
  const detail = status ?? message ?? JSON.stringify(value ?? question) ?? "";
  return `${sequence}  ${type}  ${detail}`.trimEnd();
}

/**
 * @param {ModelCall} call
 * @returns {[string, Child][]}
 */
function modelCallRows({ prompt, reply, error, duration_ms }) {
  const source = h("small", {}, reply && `${reply.model} · `, `${duration_ms} ms`);
  const outcome = reply ? codeBlock(reply.text) : h("p", { class: "problem" }, error?.message);
  return [
    ["Prompt", codeBlock(prompt)],
    ["Reply", h("div", {}, outcome, source)],
  ];
}
