// Signing in, and requests to the host's HTTP API.

const TOKEN_KEY = "opkit.token";

/** A refusal by the host, or `disconnected` when it did not answer. */
export class HostError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {number} [status] the HTTP status, or 0 when there was none
   * @param {Record<string, any>} [reply] the whole body, which may hold a `hint`
   */
  constructor(code, message, status = 0, reply = {}) {
    super(message);
    this.code = code;
    this.status = status;
    this.reply = reply;
  }
}

/** @param {unknown} error */
export function asHostError(error) {
  return error instanceof HostError ? error : new HostError("internal", String(error));
}

/** @param {string} name */
const inAddress = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

// A token from the address is stored only once the host accepts it, so an old link signs nobody out.
let offered = inAddress("token");
if (offered) history.replaceState(null, "", location.pathname + location.search);
addEventListener("hashchange", () => inAddress("token") && location.reload());

/** @type {Set<string>} */
const refused = new Set();

/** An agent's link opens one instance, in a browser that is not signed in. It is never stored. */
export function token() {
  const stored = localStorage.getItem(TOKEN_KEY);
  return [offered, stored, inAddress("link")].find((each) => each && !refused.has(each)) ?? stored ?? "";
}

/**
 * JSON in which half of a surrogate pair, as `slice` leaves of an emoji, is U+FFFD: the host
 * stores UTF-8, and would otherwise refuse the whole document.
 * @param {unknown} value
 */
function wellFormedJson(value) {
  return JSON.stringify(value).replace(/\\(?:\\|ud[89a-f]..)/g, (found) =>
    found.length === 2 ? found : "\ufffd",
  );
}

/**
 * @typedef {object} RequestOptions
 * @property {unknown} [body] sent as JSON
 * @property {boolean} [keepalive] finish even if the page closes
 * @property {AbortSignal} [signal] aborting rejects with `disconnected`
 * @property {boolean} [blob] answer with the bytes instead of parsed JSON
 */

/**
 * Rejects with a `HostError`.
 * @param {string} method
 * @param {string} path
 * @param {RequestOptions} [options]
 * @returns {Promise<any>}
 */
export async function request(method, path, options = {}) {
  const used = token();
  const body = options.body === undefined ? null : wellFormedJson(options.body);
  const headers = new Headers();
  headers.set("authorization", `Bearer ${encodeURI(used)}`);
  if (body !== null) headers.set("content-type", "application/json");

  let response;
  let content;
  try {
    const { signal = null, keepalive = false } = options;
    response = await fetch(path, { method, headers, body, signal, keepalive, cache: "no-store" });
    content = await (response.ok && options.blob ? response.blob() : response.text());
  } catch {
    throw new HostError("disconnected", "the host is not reachable");
  }

  if (response.status === 401) {
    refused.add(used);
    if (!refused.has(token()) && token()) return request(method, path, options);
  } else if (used === offered) {
    localStorage.setItem(TOKEN_KEY, used);
    offered = null;
  }
  if (typeof content !== "string") return content;

  const isJson = response.headers.get("content-type")?.startsWith("application/json");
  const reply = isJson ? JSON.parse(content) : {};
  if (response.ok) return reply;
  const message = reply.error ?? (content || `the host answered ${response.status}`);
  throw new HostError(reply.code ?? "internal", message, response.status, reply);
}

/**
 * A path in which every interpolated value is one escaped segment.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export function route(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map((value) => encodeURIComponent(value)));
}
