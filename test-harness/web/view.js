// Runs in the view around an app's frame, and answers the probe's `sync`: it replies over the port,
// and so after everything that the view has passed on before.

/** @type {WebSocket | undefined} */
let socket;

/** Resolves once the host has sent every event that it had published. */
function drained() {
  return new Promise((resolve) => {
    const asked = socket;
    if (asked?.readyState !== WebSocket.OPEN || phase() === "disconnected") return resolve(undefined);
    const answered = new AbortController();
    const finish = () => resolve(answered.abort());
    const { signal } = answered;
    asked.addEventListener("message", ({ data }) => data === '{"type":"pong"}' && finish(), { signal });
    asked.addEventListener("close", finish, { signal });
    asked.send('{"type":"ping"}');
  });
}

function phase() {
  return document.documentElement.dataset.view;
}

/** @param {string} wanted */
function inPhase(wanted) {
  return new Promise((resolve) => {
    const check = () => phase() === wanted && resolve(observer.disconnect());
    const observer = new MutationObserver(check);
    observer.observe(document.documentElement, { attributes: true });
    check();
  });
}

/** @type {Record<string, () => Promise<unknown>>} */
const WAITS = {
  events: drained,
  down: () => inPhase("disconnected"),
  up: () => {
    dispatchEvent(new Event("online"));
    return inPhase("connected");
  },
};

export function assistProbe() {
  window.WebSocket = class extends WebSocket {
    /** @param {string | URL} url */
    constructor(url) {
      super(url);
      socket = this;
    }
  };
  window.MessageChannel = class extends MessageChannel {
    constructor() {
      super();
      this.port1.addEventListener("message", async ({ data }) => {
        if (data?.type !== "sync") return;
        await WAITS[data.method]?.();
        this.port1.postMessage({ type: "synced", id: data.id });
      });
    }
  };
  // Grants are given beforehand, so the view asks only in a case that wants a refusal.
  const refuse = () =>
    /** @type {HTMLElement | null} */ (document.querySelector("[data-grant=refuse]"))?.click();
  new MutationObserver(refuse).observe(document, { subtree: true, childList: true });
  // The probe has read the file already.
  addEventListener("opkit:download", (event) => event.preventDefault());
}
