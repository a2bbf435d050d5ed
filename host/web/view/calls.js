// Everything that a page may ask of its view. The view holds the person's token and the page is
// untrusted, so each call checks whatever goes into a URL and stays inside the one instance.

import { HostError, request, route } from "../lib/api.js";
import { h } from "../lib/dom.js";

/** @import { Run } from "../lib/types.js" */

/**
 * @typedef {object} Binding
 * @property {string} instanceId
 * @property {() => string | undefined} digest the version that the page belongs to
 * @property {() => AbortSignal} signal aborted when the host goes away
 * @property {import("./history.js").History} history
 */

/** @typedef {Record<string, (...args: unknown[]) => Promise<unknown>>} Calls */

/**
 * @param {unknown} holds
 * @param {string} message
 * @returns {asserts holds}
 */
export function demand(holds, message) {
  if (!holds) throw new HostError("invalid-argument", message);
}

/**
 * URLs resolve `.` and `..` even when they are escaped.
 * @param {unknown} text
 * @returns {text is string}
 */
export const isSegment = (text) => typeof text === "string" && !/^\.{0,2}$/.test(text);

/** @param {unknown} value */
const isCount = (value) => Number.isSafeInteger(value) && Number(value) >= 0;

/**
 * @param {Binding} binding
 * @returns {Calls}
 */
export function pageCalls({ instanceId, digest, signal, history }) {
  const instance = route`/api/application-instances/${instanceId}`;

  /** @type {typeof request} */
  const send = (method, path, options) => request(method, path, { ...options, signal: signal() });

  /**
   * Naming the instance makes the host refuse any other instance's run.
   * @param {unknown} id
   * @param {string} [action]
   */
  function ownRun(id, action = "") {
    demand(isSegment(id), "expected a run's id, as in (await run(…)).id");
    return route`/api/application-runs/${id}` + action + route`?instance=${instanceId}`;
  }

  return {
    async load() {
      const state = await send("GET", `${instance}/state`);
      history.sawState(state);
      return state;
    },

    async save(value, version) {
      demand(isCount(version), "save() takes the value, then the version that load() gave");
      return send("PUT", `${instance}/state`, {
        body: { value, version, digest: digest() },
      });
    },

    async run(operation, input, key) {
      demand(isSegment(operation), "run() takes an operation's name first");
      demand(typeof key === "string", "a request key is a string");
      const run = await send("POST", instance + route`/operations/${operation}`, {
        body: { digest: digest(), request_key: key, input },
      });
      history.sawRun(run);
      return run;
    },

    async runs() {
      /** @type {{ runs: Run[] }} */
      const { runs } = await send("GET", `${instance}/runs`);
      for (const run of runs) history.sawRun(run);
      return runs;
    },

    async status(id, after) {
      demand(isCount(after), "status() takes a run's id, then an event's sequence number");
      const run = await send("GET", `${ownRun(id)}&after=${after}`);
      history.sawRun(run);
      return run;
    },

    async cancel(id) {
      return send("POST", ownRun(id, "/cancel"), { body: {} });
    },

    async answer(id, requestId, answer) {
      demand(typeof requestId === "string", "answer() takes the question's request_id second");
      return send("POST", ownRun(id, "/answer"), {
        body: { request_id: requestId, answer },
      });
    },

    async "files.read"(path) {
      const segments = typeof path === "string" ? path.replace(/^(\.\/)+/, "").split("/") : [""];
      demand(segments.every(isSegment), "files.read() takes a path inside the app's own folder");
      const escaped = segments.map(encodeURIComponent).join("/");
      return send("GET", `${instance}/files/${escaped}`, { blob: true });
    },

    async download(name, data) {
      demand(typeof name === "string" && data instanceof Blob, "download() takes a name and data");
      saveFile(name, data);
    },
  };
}

const DOWNLOAD_URL_LIFE_MS = 60_000;

/**
 * Hands a file to the person, unless a listener for `opkit:download` takes it instead.
 * @param {string} name
 * @param {Blob} data
 */
function saveFile(name, data) {
  // The URL has the shell's origin, so its content must never be something a browser would run.
  const blob = new Blob([data], { type: "application/octet-stream" });
  const offer = new CustomEvent("opkit:download", { cancelable: true, detail: { name, blob } });
  if (!dispatchEvent(offer)) return;
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_URL_LIFE_MS);
}
