// "Record a scenario": use the app, look over the steps, and save them to its scenarios folder.

import { request, route } from "/shell/lib/api.js";
import { banner, button, fill, h, iconButton } from "/shell/lib/dom.js";
import { field, form, submitButton } from "/shell/lib/forms.js";
import { isLive } from "/shell/lib/run.js";
import { opening, Recording } from "./recording.js";

/** @import { ModelCall, Run, RunEvent } from "/shell/lib/types.js" */
/** @import { Step } from "./recording.js" */

const NEWS_SHOWN = 6;

export class RecordPanel {
  element = h("div", { class: "stack" });
  /** Set while steps are being taken down. @type {Recording | null} */
  recording = null;
  #steps = h("ol", { class: "steps", "aria-label": "Recorded steps" });
  #news = h("div", { class: "stack tight" });
  #drawn = "";
  /** @type {MessagePort | null} */
  #port = null;
  #source = "";
  /** What the scenario begins from. @type {{ start?: object, project?: Record<string, string>, left_out?: number }} */
  #outset = {};
  #stopped = Promise.withResolvers();
  /** @type {Promise<unknown>[]} */
  #replyFetches = [];
  #view;

  /** @param {import("/shell/view/view.js").View} view */
  constructor(view) {
    this.#view = view;
    view.on("load", () => this.#attach());
    view.on("run", ({ run, event }) => this.#followRun(run, event));
    view.on("said", (text) => this.recording?.add({ say: text }));
    view.on("agent", ({ event }) => this.recording?.heardAgent(event));
    view.on("reply", (reply) => this.recording?.heardReply(reply));
    this.#drawIdle();
  }

  /** @param {import("/shell/lib/dom.js").Child} [outcome] */
  #drawIdle(outcome) {
    const about =
      "The app reloads, and what you then do in it becomes a scenario that begins from the state stored now, with the model’s replies as they come.";
    const start = form(() => this.#start(), [], [submitButton("Record a scenario")]);
    fill(this.element, outcome, h("p", { class: "muted" }, about), start);
  }

  async #start() {
    const { instanceId, opened } = this.#view;
    const { capabilities = [], data_schema: dataSchema } = opened?.application ?? {};
    const [recorder, state, project] = await Promise.all([
      request("GET", "/api/inspector/recorder"),
      capabilities.includes("storage.app") &&
        request("GET", route`/api/application-instances/${instanceId}/state`),
      capabilities.includes("files.project.read") &&
        request("GET", route`/api/inspector/project?path=${opened?.project ?? ""}`),
    ]);
    const stored = state && JSON.stringify(state.value) !== "{}";
    this.#outset = { start: stored ? { dataSchema, value: state.value } : undefined, ...project };
    this.#source = recorder.source;
    this.#port = null;
    const recording = new Recording(() => this.#drawSteps(recording));
    this.recording = recording;
    this.#drawSteps(recording);
    fill(this.element, h("p", { class: "muted" }, "Reloading the app…"));
    await this.#view.reload();
  }

  /** Puts a recorder into the document that has just connected. */
  #attach() {
    const { recording } = this;
    if (!recording) return;
    if (this.#port) recording.add({ reopen: true });
    else this.#drawRecording(recording);
    this.#port = this.#view.inject(this.#source);
    this.#port.onmessage = ({ data }) => {
      if (data.type === "page") recording.sawPage(data.lines);
      if (data.type === "step") recording.add(data.step);
      if (data.type === "retract") recording.remove(recording.steps.at(-1));
      if (data.type === "file") recording.uploads[data.path] = data.text;
      if (data.type === "stopped") this.#stopped.resolve(undefined);
    };
  }

  /**
   * @param {Run} run
   * @param {RunEvent} event
   */
  #followRun(run, event) {
    const replies = this.recording?.replies;
    if (event.type === "accepted") replies?.set(run.id, []);
    if (replies?.has(run.id) && (event.type === "question" || !isLive(run.status))) {
      this.#replyFetches.push(this.#fetchReplies(run.id, replies));
    }
  }

  /**
   * @param {string} id
   * @param {Recording["replies"]} replies
   */
  async #fetchReplies(id, replies) {
    const path = route`/api/application-runs/${id}/log?instance=${this.#view.instanceId}`;
    /** @type {{ model_calls: ModelCall[] }} */
    const { model_calls: calls } = await request("GET", path).catch(() => ({ model_calls: [] }));
    const texts = calls.flatMap(({ reply }) => reply?.text ?? []);
    if (texts.length > 0) replies.set(id, texts);
  }

  /** @param {Recording} recording */
  #drawRecording(recording) {
    const text = h("input", { required: true });
    function expectText() {
      if (text.value.trim()) recording.expect(text.value);
      text.value = "";
    }
    const stop = button("Stop recording", () => this.#stop(recording), { kind: "primary" });
    const expecting = form(expectText, [field("Text to expect", text)], []);
    text.after(h("button", { type: "submit" }, "Expect"));
    expecting.classList.add("expecting");
    const notice = banner({ icon: "circle-dot", tone: "warning", title: "Recording", action: stop });
    fill(this.element, notice, this.#steps, this.#news, expecting);
  }

  /** @param {Recording} recording */
  #drawSteps(recording) {
    const news = this.recording ? recording.news.slice(0, NEWS_SHOWN).map(opening) : [];
    const drawn = JSON.stringify([recording.steps, news]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    fill(this.#steps, ...recording.steps.map((step, index) => stepRow(recording, step, index + 1)));
    const offers = news.map((text) =>
      button(`Expect “${text}”`, () => recording.expect(text), { icon: "plus" }),
    );
    fill(this.#news, news.length > 0 && h("small", {}, "New on the page"), ...offers);
  }

  /** @param {Recording} recording */
  async #stop(recording) {
    // Steps may still be on their way, unless the page that sent them is gone.
    this.#stopped = Promise.withResolvers();
    this.#port?.postMessage("stop");
    if (this.#view.attached) await this.#stopped.promise;
    await Promise.all(this.#replyFetches.splice(0));
    if (this.recording !== recording) return;
    this.recording = null;
    recording.expectWhatIsCertain();
    this.#drawSteps(recording);
    if (recording.steps.length > 0) this.#drawReview(recording);
    else this.#drawIdle(banner({ icon: "info", tone: "warning", title: "Nothing was recorded." }));
  }

  /** @param {Recording} recording */
  #drawReview(recording) {
    const { start, project = {}, left_out: leftOut } = this.#outset;
    const name = h("input", { required: true, placeholder: "add-a-note", spellcheck: "false" });
    const paths = Object.keys(project);
    const copy = h("input", { type: "checkbox", checked: true });
    const copied = paths.join(", ") + (leftOut ? `. ${leftOut} more are too large or not text.` : "");
    const save = async () => {
      const files = { ...(copy.checked ? project : {}), ...recording.uploads };
      const scenario = {
        start,
        project: files,
        model: [...recording.replies.values()].flat(),
        tools: recording.tools,
        https: recording.https,
        steps: recording.steps,
      };
      const { file } = await request("POST", "/api/inspector/scenarios", {
        body: { name: name.value, scenario },
      });
      this.#drawIdle(banner({ icon: "circle-check", tone: "good", title: "Saved", detail: file }));
    };
    const fields = [
      paths.length > 0 && field("Copy the project’s files into the scenario", copy, copied),
      field("Scenario name", name),
    ];
    const buttons = [button("Discard", () => this.#drawIdle()), submitButton("Save scenario")];
    fill(this.element, this.#steps, form(save, fields, buttons));
    name.focus();
  }
}

/**
 * @param {Recording} recording
 * @param {Step} step
 * @param {number} number
 */
function stepRow(recording, step, number) {
  const { repeats, ...shown } = step;
  const [[verb = "", subject] = [], ...rest] = Object.entries(shown);
  const words = [
    subject === true ? "" : JSON.stringify(subject),
    ...rest.map(([key, value]) => `${key} ${JSON.stringify(value)}`),
  ];
  const repeating = h("input", {
    type: "checkbox",
    checked: repeats,
    "aria-label": `Step ${number} repeats`,
  });
  repeating.addEventListener("change", () => {
    step.repeats = repeating.checked;
  });
  const title = "Doing it twice is meant to count twice, as with a counter or a toggle";
  return h(
    "li",
    {},
    h("code", {}, h("strong", {}, verb), " ", words.join(" ")),
    (step.click || step.press) && h("label", { title }, repeating, h("small", {}, "repeats")),
    iconButton(`Remove step ${number}`, "x", () => recording.remove(step)),
  );
}
