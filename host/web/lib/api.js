// Signing in, and requests to the host's HTTP API.

const TOKEN_KEY = "opkit.token";

/** A refusal by the host, or `disconnected` when it did not answer. */
export class HostError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {number} [status] the HTTP status, or 0 when there was none
   * @param {string} [hint] the remedy
   */
  constructor(code, message, status = 0, hint = undefined) {
    super(message);
    this.code = code;
    this.status = status;
    this.hint = hint;
  }
}

/** @param {unknown} error */
export function asHostError(error) {
  return error instanceof HostError ? error : new HostError("internal", String(error));
}

const tokenInAddress = () => new URLSearchParams(location.hash.slice(1)).get("token");

// A link's token is stored only once the host accepts it, so an old link signs nobody out.
let offered = tokenInAddress();
if (offered) history.replaceState(null, "", location.pathname + location.search);
addEventListener("hashchange", () => tokenInAddress() && location.reload());

export const token = () => offered ?? localStorage.getItem(TOKEN_KEY) ?? "";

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

  if (used === offered) {
    if (response.status !== 401) localStorage.setItem(TOKEN_KEY, used);
    offered = null;
  }
  if (response.status === 401 && token() && token() !== used) return request(method, path, options);
  if (typeof content !== "string") return content;

  const isJson = response.headers.get("content-type")?.startsWith("application/json");
  const reply = isJson ? JSON.parse(content) : {};
  if (response.ok) return reply;
  const message = reply.error ?? (content || `the host answered ${response.status}`);
  throw new HostError(reply.code ?? "internal", message, response.status, reply.hint);
}

/**
 * A path in which every interpolated value is one escaped segment.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export function route(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map((value) => encodeURIComponent(value)));
}
