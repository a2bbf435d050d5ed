// The page's clock, which moves only when it is told to, and its seeded dice.

/** @typedef {{due: number, every?: number, run: () => void}} Timer */

const FRAME_MS = 16;
// Reading the clock moves it a little, so that a loop which waits for a time does end.
const READING_MS = 0.002;

export const realFrame = requestAnimationFrame.bind(window);

/** @type {Map<number, Timer>} */
const timers = new Map();
let lastTimer = 0;
let epoch = 0;
let now = 0;
let rolls = 0;

/** Milliseconds since the page opened. */
export function pageTime() {
  return now;
}

/** @param {number} milliseconds */
export function passTime(milliseconds) {
  now += milliseconds;
}

/**
 * Sets the date forward, for a page that stood still while another had its turn.
 * @param {number} date
 */
export function catchUp(date) {
  epoch = Math.max(epoch, date - now);
}

function readClock() {
  now += READING_MS;
  return now;
}

/**
 * @param {unknown} delay
 * @param {() => void} run
 * @param {boolean} [repeats]
 */
function schedule(delay, run, repeats = false) {
  const wait = Math.max(Number(delay) || 0, 1);
  lastTimer += 1;
  timers.set(lastTimer, { due: now + wait, every: repeats ? wait : undefined, run });
  return lastTimer;
}

/**
 * Fires the next timer that is due by `limit`, and says whether there was one.
 * @param {number} limit
 * @param {number} stride a timer that is not due yet is at least this far off, as in a background tab
 */
export function fireTimer(limit, stride) {
  /** @type {[number, Timer] | undefined} */
  let next;
  for (const entry of timers) if (!next || entry[1].due < next[1].due) next = entry;
  if (!next || next[1].due > limit) return false;
  const [id, timer] = next;
  if (timer.due > now) now = Math.max(timer.due, Math.min(now + stride, limit));
  if (timer.every) timer.due = now + timer.every;
  else timers.delete(id);
  try {
    timer.run();
  } catch (error) {
    reportError(error);
  }
  return true;
}

/**
 * @param {number} seed
 * @param {number} shift added to each roll, so that two pages with one seed never pick alike
 */
function dice(seed, shift) {
  let state = seed;
  return () => {
    rolls += 1;
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x45d9f3b) >>> 0;
    return ((mixed + state / 2 ** 32) / 2 ** 32 + shift) % 1;
  };
}

/** How often the dice were rolled since this was last called. */
export function takeRolls() {
  const taken = rolls;
  rolls = 0;
  return taken;
}

/** @param {{epoch: number, seed: number, shift: number}} start */
export function installClock(start) {
  ({ epoch } = start);
  const date = () => Math.floor(epoch + readClock());
  const RealDate = Date;
  /** @param {boolean} repeats */
  const setTimer =
    (repeats) =>
    (/** @type {unknown} */ callback, /** @type {unknown} */ delay, /** @type {unknown[]} */ ...rest) =>
      schedule(delay, () => typeof callback === "function" && callback.apply(window, rest), repeats);
  /** @param {number} id */
  const clear = (id) => void timers.delete(Number(id));
  RealDate.now = date;
  Object.assign(window, {
    Date: new Proxy(RealDate, {
      apply: () => new RealDate(date()).toString(),
      construct: (target, values, derived) =>
        Reflect.construct(target, values.length ? values : [date()], derived),
    }),
    setTimeout: setTimer(false),
    setInterval: setTimer(true),
    requestAnimationFrame: (/** @type {FrameRequestCallback} */ draw) => schedule(FRAME_MS, () => draw(now)),
    requestIdleCallback: (/** @type {IdleRequestCallback} */ work) => {
      const end = now + FRAME_MS;
      return schedule(1, () =>
        work({ didTimeout: false, timeRemaining: () => Math.max(end - readClock(), 0) }),
      );
    },
    clearTimeout: clear,
    clearInterval: clear,
    cancelAnimationFrame: clear,
    cancelIdleCallback: clear,
  });
  RealDate.prototype.constructor = Date;
  performance.now = readClock;
  Object.defineProperty(Event.prototype, "timeStamp", { get: readClock });
  AbortSignal.timeout = (delay) => {
    const controller = new AbortController();
    schedule(delay, () => controller.abort(new DOMException("signal timed out", "TimeoutError")));
    return controller.signal;
  };
  Math.random = dice(start.seed, start.shift);
}
