// Waits out what the browser does in real time, so that the machine's speed decides nothing.

import { realFrame } from "./clock.js";

const MOST_ROUNDS = 200;

/** @type {Set<Promise<unknown>>} */
const working = new Set();
/** Images whose source the page has set. @type {Set<HTMLImageElement>} */
const loading = new Set();
const tasks = new MessageChannel();
const postTask = tasks.port2.postMessage.bind(tasks.port2);
const listen = EventTarget.prototype.addEventListener;
/** Counts changes to the document, and messages that the page posts to itself, as React does. */
let changes = 0;
let hearsAnimations = false;
let watchesLayout = false;
let needsFrame = false;

export function changeCount() {
  return changes;
}

/** @param {Promise<unknown>} work */
function track(work) {
  const done = () => void working.delete(ended);
  /** @type {Promise<unknown>} */
  const ended = work.then(done, done);
  working.add(ended);
}

/**
 * @param {EventTarget} target
 * @param {string[]} types
 */
export function nextEvent(target, ...types) {
  return new Promise((resolve) => {
    for (const type of types) listen.call(target, type, resolve, { once: true });
  });
}

/**
 * Calls `after` whenever the page has called one of these methods, and returns what it gives.
 * @param {any} owner
 * @param {string} names
 * @param {(result: any, self: any, values: any[]) => unknown} after
 */
function intercept(owner, names, after) {
  for (const name of names.split(" ").filter((known) => owner?.[known])) {
    owner[name] = new Proxy(owner[name], {
      apply: (method, self, values) => after(Reflect.apply(method, self ?? window, values), self, values),
    });
  }
}

/**
 * Tracking a promise marks it as handled, so the page gets a fresh one.
 * @param {Promise<unknown>} promise
 */
function tracked(promise) {
  track(promise);
  return promise.then((value) => value);
}

export function watchRealWork() {
  const observer = new MutationObserver((records) => {
    changes += 1;
    // A dialog's `close` event and observers of layout wait for a drawn frame.
    needsFrame ||= watchesLayout || records.some((r) => r.attributeName === "open" && r.oldValue !== null);
  });
  /** @param {Node} root */
  const observe = (root) => {
    observer.observe(root, { subtree: true, childList: true, characterData: true, attributeOldValue: true });
    return root;
  };
  observe(document);
  intercept(Element.prototype, "attachShadow", observe);
  intercept(window, "fetch createImageBitmap", tracked);
  intercept(Response.prototype, "text json blob arrayBuffer bytes", tracked);
  intercept(Blob.prototype, "text arrayBuffer bytes", tracked);
  intercept(
    window.SubtleCrypto?.prototype,
    "digest sign verify encrypt decrypt deriveKey deriveBits",
    tracked,
  );
  intercept(window.SubtleCrypto?.prototype, "generateKey importKey exportKey", tracked);
  intercept(window.Clipboard?.prototype, "write writeText", tracked);
  intercept(WebAssembly, "compile instantiate compileStreaming instantiateStreaming", tracked);
  intercept(HTMLImageElement.prototype, "decode", tracked);
  intercept(window.OffscreenCanvas?.prototype, "convertToBlob", tracked);
  watchPictures();
  const awaitEnd = (/** @type {void} */ _, /** @type {EventTarget} */ self) =>
    track(nextEvent(self, "loadend"));
  intercept(FileReader.prototype, "readAsText readAsDataURL readAsArrayBuffer", awaitEnd);
  intercept(XMLHttpRequest.prototype, "send", awaitEnd);
  intercept(Document.prototype, "startViewTransition", (transition) => {
    track(transition.updateCallbackDone);
    transition.ready.catch(() => {});
    transition.skipTransition();
    return transition;
  });
  intercept(MessagePort.prototype, "postMessage", () => {
    changes += 1;
  });
  intercept(EventTarget.prototype, "addEventListener", (_, __, [type]) => {
    hearsAnimations ||= type === "animationend" || type === "transitionend";
  });
  for (const { prototype } of [ResizeObserver, IntersectionObserver]) {
    intercept(prototype, "observe", () => {
      watchesLayout = needsFrame = true;
    });
  }
  tasks.port1.start();
}

/** An export draws a canvas into a file, or an image that is in no document onto a canvas. */
function watchPictures() {
  const { toBlob } = HTMLCanvasElement.prototype;
  HTMLCanvasElement.prototype.toBlob = function (done, ...format) {
    const { promise, resolve } = Promise.withResolvers();
    toBlob.call(
      this,
      (blob) => {
        resolve(undefined);
        done(blob);
      },
      ...format,
    );
    track(promise);
  };
  const source = Object.getOwnPropertyDescriptor(HTMLImageElement.prototype, "src") ?? {};
  intercept(source, "set", (_, image) => loading.add(image));
  Object.defineProperty(HTMLImageElement.prototype, "src", source);
}

function nextTask() {
  postTask(null);
  return nextEvent(tasks.port1, "message");
}

export async function drawnFrame() {
  await new Promise(realFrame);
  await nextTask();
}

function finishAnimations() {
  const finite = document
    .getAnimations()
    .filter((a) => a.playState === "running" && Number.isFinite(a.effect?.getComputedTiming().endTime));
  for (const animation of finite) {
    needsFrame ||= hearsAnimations || animation.onfinish !== null;
    if (animation.playbackRate) animation.finish();
  }
  if (finite.length) changes += 1;
}

/**
 * Resolves once the page has nothing left to do by itself.
 * @param {() => void} look called at each moment at which a person could see the page
 */
export async function idle(look) {
  for (let round = 0, calm = 0; calm < 2 && round < MOST_ROUNDS; round++) {
    const before = changes;
    await nextTask();
    look();
    finishAnimations();
    for (const image of [...document.images, ...loading]) {
      if (image.complete || image.loading === "lazy") loading.delete(image);
      else track(imageSettled(image));
    }
    if (needsFrame) {
      needsFrame = false;
      track(drawnFrame());
    }
    calm = working.size || changes !== before ? 0 : calm + 1;
    await Promise.all(working);
  }
}

/**
 * An image whose source is taken away fires neither event, hence the frame.
 * @param {HTMLImageElement} image
 */
function imageSettled(image) {
  return Promise.race([nextEvent(image, "load", "error"), drawnFrame()]);
}
