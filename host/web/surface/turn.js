// One turn of the transcript: what was asked, the reply as it streams, its tool calls and its end.

import { button, fill, h, icon } from "../lib/dom.js";
import { isLive } from "../lib/run.js";

/** @import { AgentEvent, Part, ToolPart, Turn } from "./types.js" */

const TOOL_STATES = {
  running: { icon: "loader-circle", words: "running" },
  "awaiting-grant": { icon: "shield-alert", words: "needs your permission" },
  completed: { icon: "check", words: "done" },
  failed: { icon: "x", words: "failed" },
};

export class TurnView {
  #parts = h("div", { class: "reply" });
  #end = h("div", { class: "turn-end" });
  #turn;
  #actions;

  /**
   * @param {Turn} turn
   * @param {{ stop: () => void, redraft: (text: string) => void }} actions
   */
  constructor(turn, actions) {
    this.#turn = turn;
    this.#actions = actions;
    this.element = h("article", {}, h("p", { class: "asked" }, turn.displayText), this.#parts, this.#end);
    this.#drawAll();
  }

  /** An event that the turn already shows changes nothing. @param {AgentEvent} event */
  apply(event) {
    const turn = this.#turn;
    if (!isLive(turn.status)) return;
    if (event.type === "text-chunk") {
      const known = turn.parts[event.part];
      const before = known?.type === "text" ? known.text : "";
      const text = before + event.text.slice(Math.max(0, before.length - event.offset));
      this.#drawPart(event.part, { type: "text", text });
    } else if (event.type === "tool-event") {
      this.#drawPart(event.part, { ...event, type: "tool" });
    } else if (event.type === "turn-completed") {
      turn.status = "completed";
      // The reply's last piece is whatever the host kept, even if chunks were missed.
      const last = turn.parts.length - (turn.parts.at(-1)?.type === "text" ? 1 : 0);
      if (event.text) turn.parts[last] = { type: "text", text: event.text };
    } else if (event.type === "turn-failed") {
      Object.assign(turn, { status: "failed", error: event.error });
    } else if (event.type === "turn-cancelled") {
      turn.status = "cancelled";
    }
    if (!isLive(turn.status)) this.#drawAll();
  }

  /**
   * @param {number} index
   * @param {Part} part
   */
  #drawPart(index, part) {
    this.#turn.parts[index] = part;
    while (this.#parts.children.length <= index) this.#parts.append(h("div"));
    const slot = /** @type {HTMLElement} */ (this.#parts.children[index]);
    const open = slot.querySelector("details")?.open ?? false;
    const live = isLive(this.#turn.status);
    fill(slot, ...(part.type === "text" ? textPart(part.text, open) : [toolPart(part, open, live)]));
  }

  #drawAll() {
    const { parts, status, error, displayText } = this.#turn;
    for (const [index, part] of parts.entries()) if (part) this.#drawPart(index, part);
    const { stop, redraft } = this.#actions;
    const again = button("Edit and resend", () => redraft(displayText), { kind: "quiet" });
    this.element.ariaBusy = String(isLive(status));
    if (isLive(status))
      fill(this.#end, icon("loader-circle"), h("span", {}, "Working…"), button("Stop", stop));
    else if (status === "completed") fill(this.#end);
    else if (status === "cancelled") fill(this.#end, h("span", {}, "Stopped."), again);
    else
      fill(this.#end, h("span", { class: "failure" }, error ?? "The host stopped during this turn."), again);
  }
}

/** @param {unknown} value */
const listing = (value) => h("pre", {}, typeof value === "string" ? value : JSON.stringify(value, null, 2));

/**
 * A reply in JSON is meant for the app. It is folded away, below its `summary` if it has one.
 * @param {string} text
 * @param {boolean} open
 */
function textPart(text, open) {
  if (!/^\s*(\{\s*("|$)|\[\s*[{"])/.test(text)) return [h("p", {}, text)];
  let value;
  try {
    value = JSON.parse(text);
  } catch {
    value = text;
  }
  const gist = typeof value.summary === "string" && value.summary;
  const summary = h("summary", {}, icon("braces"), h("span", {}, "Data for the app"));
  return [gist && h("p", {}, gist), h("details", { open }, summary, listing(value))];
}

/**
 * @param {ToolPart} call
 * @param {boolean} open
 * @param {boolean} live whether its turn goes on
 */
function toolPart({ name, arguments: input, status, result, error }, open, live) {
  const unfinished = status === "running" || status === "awaiting-grant";
  const state = unfinished && !live ? { icon: "minus", words: "not finished" } : TOOL_STATES[status];
  return h(
    "details",
    { open },
    h("summary", {}, icon(state.icon), h("code", {}, name), " ", h("span", {}, state.words)),
    listing(input),
    status === "completed" && listing(result),
    error && h("p", { class: "failure" }, error),
  );
}
