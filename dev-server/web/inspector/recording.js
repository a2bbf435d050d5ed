// A scenario in the making: the steps that the recorder reports, with the expectations that are certain.

/** @typedef {Record<string, any>} Step */
/** @typedef {{ text: string, field: boolean }} Line */
/** @import { Run } from "/shell/lib/types.js" */
/** @import { AgentEvent } from "/shell/surface/types.js" */

const EXPECTED_LENGTH = 80;
const DISTINCT_LENGTH = 6;

/** The start of a text as a page shows it. @param {string} text */
export const opening = (text) =>
  [...(text.trim().split("\n")[0] ?? "").replace(/\s+/g, " ")].slice(0, EXPECTED_LENGTH).join("").trim();

/** @type {(a: unknown, b: unknown) => boolean} */
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * A short text must stand as words of its own: "a" is in almost every line.
 * @param {string} line
 * @param {string} text
 */
function shows(line, text) {
  const words = (/** @type {string} */ each) => ` ${each.split(/[^\p{L}\p{N}]+/u).join(" ")} `;
  return line.includes(text) && (text.length >= DISTINCT_LENGTH || words(line).includes(words(text)));
}

export class Recording {
  /** @type {Step[]} */
  steps = [];
  /** The model's replies, by run in the order they began. @type {Map<string, (string | object)[]>} */
  replies = new Map();
  /** The text of files chosen for upload, by path. @type {Record<string, string>} */
  uploads = {};
  /** What tools answered, by name. @type {Record<string, unknown>} */
  tools = {};
  /** What addresses answered, by URL. @type {Record<string, unknown>} */
  https = {};
  /** @type {Line[]} */
  #page = [];
  /** The page as it was before the latest action. @type {Line[]} */
  #before = [];
  /** Steps of runs started from the inspector's forms. @type {Map<string, Step>} */
  #runs = new Map();
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** @param {Line[]} lines */
  sawPage(lines) {
    this.#page = lines;
    if (this.steps.length === 0) this.#before = lines;
    this.#changed();
  }

  /** Lines that the latest action brought, and that no step expects yet. */
  get news() {
    const old = new Set(this.#before.filter(({ field }) => !field).map(({ text }) => text));
    const fresh = this.#page.filter(({ text, field }) => !field && !old.has(text));
    const sinceAction = this.steps.slice(this.steps.findLastIndex((step) => !step.expect) + 1);
    const texts = new Set(fresh.map(({ text }) => text));
    return [...texts].filter((text) => !sinceAction.some(({ expect }) => text.includes(expect)));
  }

  /** Adds an action. @param {Step} step */
  add(step) {
    const last = this.steps.findLast(({ expect }) => !expect);
    if (step.fill && same(this.steps.at(-1)?.fill, step.fill)) {
      this.steps.pop();
    } else {
      this.expectWhatIsCertain();
      this.#before = this.#page;
    }
    // Doing the same thing twice on purpose shows that it is meant to count twice.
    const action = step.click ? "click" : "press";
    if (last && step[action] && same(last[action], step[action])) {
      last.repeats = true;
      step.repeats = true;
    }
    this.steps.push(step);
    this.#changed();
  }

  /** @param {string} text */
  expect(text) {
    this.steps.push({ expect: opening(text) });
    this.#changed();
  }

  /** @param {Step | undefined} step */
  remove(step) {
    this.steps = this.steps.filter((other) => other !== step);
    this.#changed();
  }

  /** @param {Run} run */
  ran({ id, operation, input }) {
    const step = { run: operation, input };
    this.#runs.set(id, step);
    this.add(step);
  }

  /**
   * @param {Run} run
   * @param {unknown} answer
   */
  answered({ id }, answer) {
    const step = this.#runs.get(id);
    if (step) step.answers = [...(step.answers ?? []), answer];
  }

  /** Takes down a turn as the script that plays it again. @param {AgentEvent} event */
  heardAgent(event) {
    if (event.type === "turn-queued") this.replies.set(event.turnId, []);
    const script = this.replies.get(event.turnId);
    if (event.type === "turn-completed") script?.push(event.text);
    if (event.type === "tool-event" && event.status === "completed") {
      script?.push({ call: event.name, input: event.arguments });
      if (!event.runId) this.tools[event.name] = event.result;
    }
  }

  /** @param {{ method: string, args: any[], value: any }} reply to one of the page's calls */
  heardReply({ method, args: [subject], value }) {
    if (method === "tools.call") this.tools[subject] = value;
    if (method === "net.fetch") this.https[subject] = { status: value.status, body: value.body };
  }

  /**
   * Other text may be a time or a passing toast. What was typed or came from the model will show
   * again in the same way, so its coming and going is expected without asking.
   */
  expectWhatIsCertain() {
    const last = this.steps.findLast((step) => !step.expect);
    if (!last?.click && !last?.press && !last?.say) return;
    const typed = this.steps.flatMap((step) => (step.fill ? step.with : []));
    const replies = [...this.replies.values()].flat().filter((reply) => typeof reply === "string");
    const known = new Set([...typed, ...replies].map(opening).filter(Boolean));
    for (const text of known) {
      const expected = this.steps.findLast((step) => step.expect === text);
      const gone = !this.#page.some((line) => line.text.includes(text));
      if (this.news.some((line) => shows(line, text))) this.steps.push({ expect: text });
      else if (gone && expected && expected.count !== 0) this.steps.push({ expect: text, count: 0 });
    }
  }
}
