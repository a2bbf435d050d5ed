// Runs an app's page in lock-step: one call, reply, event or timer at a time, looking between them.

import { ready } from "../dom/act.js";
import { findAll, findOne } from "../dom/locate.js";
import { descendants } from "../dom/text.js";
import { catchUp, fireTimer, installClock, pageTime, passTime, takeRolls } from "./clock.js";
import { changeCount, drawnFrame, idle, nextEvent, watchRealWork } from "./idle.js";
import { control, controls, fieldValues, flaws, lines, objection, snapshot, Watch } from "./sight.js";
import { Wire } from "./wire.js";

/**
 * @typedef {import("../dom/locate.js").Purpose} Purpose
 * @typedef {{target: import("../dom/locate.js").Target, purpose: Purpose, text: string}} Aim
 * @typedef {object} Turn
 * @property {number} time the page time that may pass
 * @property {"events" | "down" | "up" | null} sync what to wait for first
 * @property {"seen" | "met" | null} until ends the turn once the expectations are met: at that very
 *   moment, or when no call is under way as well
 * @property {Aim | null} next with `until`, a target that must be ready too
 */

const MOST_EXCHANGES = 5000;
const MOST_TIMERS = 600;

/** Timers that change nothing are fired late, as in a background tab, to keep polls and animations cheap. */
class Pace {
  #fired = 0;
  #dull = 0;

  /** @param {boolean} calls whether the last timer called the host */
  stride(calls) {
    this.#fired += 1;
    this.#dull += calls ? 10 : 1;
    return this.#dull > 60 ? 500 : this.#dull > 30 || this.#fired > MOST_TIMERS ? 100 : 0;
  }

  sawNews() {
    this.#dull = 0;
  }
}

class Probe {
  wire = new Wire();
  #watch = new Watch([]);
  /** @type {Set<string>} */
  #seen = new Set();
  #lookedAt = -1;
  #pace = new Pace();
  /** The element that last got input. @type {{element: Element, row: string, aim: Aim} | undefined} */
  #acted;
  /** The app's own files that an element could not load. @type {string[]} */
  #unloaded = [];
  objection = objection;
  controls = controls;
  fieldValues = fieldValues;
  flaws = flaws;
  drawnFrame = drawnFrame;
  catchUp = catchUp;

  constructor() {
    // The browser blocks a sandboxed frame's 404 as an opaque response, without a word on the console.
    const note = (/** @type {Event} */ { target }) => {
      const url = target instanceof Element && (Reflect.get(target, "src") || Reflect.get(target, "href"));
      if (typeof url === "string" && url.includes("/apps/") && url !== location.href)
        this.#unloaded.push(url);
    };
    addEventListener("error", note, true);
  }

  async loaded() {
    await this.wire.connected;
    if (document.readyState !== "complete") await nextEvent(window, "load");
  }

  /** @param {import("./sight.js").Expectation[]} expectations */
  watch(expectations) {
    this.#watch = new Watch(expectations);
  }

  /**
   * Readies a target for input, and describes it.
   * @param {Aim} aim
   */
  ready(aim) {
    const element = findOne(aim.target, aim.purpose);
    if (!(element instanceof Element)) return element;
    const facts = control(element);
    this.#acted = { element, row: facts.row, aim };
    passTime(1);
    return { ...ready(element, aim.purpose, aim.text), control: facts };
  }

  /** Readies the control that was last clicked, or its redrawn self, but never one that took its place. */
  readyAgain() {
    if (!this.#acted) return { problem: "missing" };
    const { element, row, aim } = this.#acted;
    const same = element.isConnected ? element : findOne(aim.target, aim.purpose);
    if (!(same instanceof Element) || !same.checkVisibility()) return { problem: "missing" };
    const facts = control(same);
    const isOther = facts.row !== row && !(same === element && facts.row.includes(row.slice(0, 12)));
    return isOther ? { problem: "missing" } : { ...ready(same, "click", ""), control: facts };
  }

  /** What the page has put in the web storage that a build gives it, which forgets. */
  webStorage() {
    try {
      return Array.from({ length: localStorage.length }, (_, n) =>
        localStorage.getItem(localStorage.key(n) ?? ""),
      ).join(" ");
    } catch {
      return "";
    }
  }

  actedElement() {
    return this.#acted?.element;
  }

  /** @param {Aim} aim */
  describe({ target, purpose }) {
    const [element, ...others] = findAll(target, purpose);
    return element && !others.length ? control(element) : null;
  }

  #look = () => {
    if (this.#lookedAt === changeCount()) return;
    this.#lookedAt = changeCount();
    const known = this.#seen.size;
    for (const { text } of lines()) this.#seen.add(text);
    if (this.#seen.size > known) this.#pace.sawNews();
    this.#watch.look();
  };

  /** @param {Turn} turn */
  #hasReached({ next }) {
    return this.#watch.isMet() && (!next || this.describe(next)?.disabled === false);
  }

  /**
   * Lets the page run until it needs the outside world, or its time is up.
   * @param {Turn} turn
   */
  async advance(turn) {
    if (turn.sync) await this.wire.sync(turn.sync);
    this.#seen.clear();
    this.#lookedAt = -1;
    this.#pace = new Pace();
    const began = pageTime();
    const end = await this.#run(turn);
    return {
      end,
      elapsed: pageTime() - began,
      rolls: takeRolls(),
      calls: this.wire.calls.splice(0),
      unloaded: this.#unloaded.splice(0),
      seen: [...this.#seen],
      page: snapshot(),
      outcomes: this.#watch.outcomes(),
    };
  }

  /** @param {Turn} turn */
  async #run(turn) {
    const { wire } = this;
    const limit = pageTime() + turn.time;
    const wasHeld = wire.held;
    let byTimer = false;
    let callsBeforeTimer = 0;
    for (let exchanges = 0; exchanges < MOST_EXCHANGES; ) {
      await idle(this.#look);
      if (turn.until === "seen" && this.#watch.outcomes().every(({ seen }) => seen)) return "reached";
      if (await wire.sendNext(byTimer)) {
        exchanges += 1;
        continue;
      }
      if (wire.deliverNext()) continue;
      if (wire.held !== wasHeld) return "held";
      if (turn.until === "met" && this.#hasReached(turn)) return "reached";
      if (wire.hasChanged()) return "changed";
      if (!fireTimer(limit, this.#pace.stride(wire.calls.length > callsBeforeTimer))) {
        passTime(Math.max(limit - pageTime(), 0));
        return "quiet";
      }
      byTimer = true;
      callsBeforeTimer = wire.calls.length;
    }
    return "restless";
  }

  /**
   * Whether the markup probe's handler has run, or has got out of an attribute and onto its element.
   * A broken image of our own fails after any before it.
   */
  async markupRan() {
    const image = Object.assign(new Image(), { src: "data:,last" });
    await nextEvent(image, "error");
    const hasHandler = (/** @type {Element} */ element) => element.matches("[onerror*=opkitMarkup]");
    return "opkitMarkup" in window || descendants(document.documentElement).some(hasHandler);
  }
}

/** @param {Parameters<typeof installClock>[0]} start */
export function installProbe(start) {
  installClock(start);
  watchRealWork();
  return new Probe();
}
