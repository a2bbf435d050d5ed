// The page's one WebSocket to the host, kept open for as long as the page lives.

import { token } from "./api.js";

const FIRST_RETRY_MS = 30;
const LAST_RETRY_MS = 1000;

/**
 * @typedef {object} Subscriber
 * @property {string} [instance] hear of this instance alone
 * @property {string[]} [only] hear of these types of event alone
 * @property {AbortSignal} [signal] ends the subscription
 * @property {() => Promise<boolean>} probe whether the host would now accept the socket. Browsers
 *   delay new sockets by seconds after a few failures, so retries ask over HTTP first.
 * @property {(connected: boolean) => void} onConnection
 * @property {(event: import("./types.js").HostEvent) => void} onEvent
 */

/**
 * @param {Subscriber} subscriber
 * @returns {{ retryNow: () => void }}
 */
export function subscribe({ instance, only, signal, probe, onConnection, onEvent }) {
  let delay = FIRST_RETRY_MS;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  let hurried = false;
  /** @type {WebSocket} */
  let socket;

  function connect() {
    socket = new WebSocket(`ws://${location.host}/api/events`);
    socket.onopen = () => socket.send(JSON.stringify({ token: token(), instance, only }));
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (event.type !== "ready") return onEvent(event);
      delay = FIRST_RETRY_MS;
      onConnection(true);
    };
    socket.onclose = () => {
      onConnection(false);
      retryLater();
    };
  }

  function retryLater() {
    timer = setTimeout(retry, hurried ? 0 : delay);
    delay = Math.min(delay * 1.5, LAST_RETRY_MS);
  }

  async function retry() {
    clearTimeout(timer);
    timer = undefined;
    hurried = false;
    const answered = await probe();
    if (signal?.aborted) return;
    if (answered) connect();
    else retryLater();
  }

  function retryNow() {
    if (timer === undefined) hurried = true;
    else void retry();
  }

  addEventListener("online", retryNow, { signal });
  document.addEventListener("visibilitychange", retryNow, { signal });
  signal?.addEventListener("abort", () => {
    clearTimeout(timer);
    Object.assign(socket, { onmessage: null, onclose: null }).close();
  });
  connect();
  return { retryNow };
}
