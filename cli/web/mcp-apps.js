// The bridge's transport inside an MCP Apps host: JSON-RPC with the parent frame, and one tool for
// the page's calls. It is joined into a single line, so a `//` comment must stand on a line of its own.

/**
 * @param {(method: string, params: any) => void} onNotice
 * @returns {{ request(method: string, params: object): Promise<any>, notify(method: string, params: object): void }}
 */
function talkToParent(onNotice) {
  const host = parent;
  /** @type {Map<number, { resolve: (value: unknown) => void, reject: (error: Error) => void }>} */
  const waiting = new Map();
  let lastId = 0;
  /** @param {object} message */
  const post = (message) => host.postMessage({ jsonrpc: "2.0", ...message }, "*");

  addEventListener("message", ({ source, data }) => {
    if (source !== host || data?.jsonrpc !== "2.0") return;
    if (data.method) {
      onNotice(data.method, data.params ?? {});
      if (data.id === undefined) return;
      const known = data.method === "ping" || data.method === "ui/resource-teardown";
      post({
        id: data.id,
        ...(known ? { result: {} } : { error: { code: -32601, message: "not offered" } }),
      });
    } else {
      const request = waiting.get(data.id);
      waiting.delete(data.id);
      if (data.error) request?.reject(bridgeError("disconnected", data.error.message));
      else request?.resolve(data.result);
    }
  });
  return {
    notify: (method, params) => post({ method, params }),
    request: (method, params) =>
      new Promise((resolve, reject) => {
        lastId += 1;
        waiting.set(lastId, { resolve, reject });
        post({ id: lastId, method, params });
      }),
  };
}

/** Tells the host how tall the content is. @param {(height: number) => void} tell */
function reportHeight(tell) {
  const root = document.documentElement;
  let told = 0;
  let overflow = Number.NaN;
  const measure = () => {
    const own = root.style.height;
    root.style.height = "max-content";
    const height = Math.ceil(root.getBoundingClientRect().height);
    root.style.height = own;
    // Content sized by the viewport overflows it by the same amount each time, and would grow for ever.
    const chasesViewport = innerHeight === told && height - innerHeight === overflow;
    overflow = height - innerHeight;
    if (height === told || chasesViewport) return;
    told = height;
    tell(height);
  };
  const observer = new ResizeObserver(() => requestAnimationFrame(measure));
  const start = () => [root, document.body].map((element) => observer.observe(element));
  if (document.readyState === "loading") addEventListener("DOMContentLoaded", start);
  else start();
}

/** Hosts leave it to the view to offer a change of display mode. */
function displayModeButton() {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "⤢" });
  button.style.cssText = `all: revert; position: fixed; inset: auto 6px 6px auto; z-index: 2147483647;
    width: 28px; height: 28px; padding: 0; border: 1px solid GrayText; border-radius: 6px;
    background: Canvas; color: CanvasText; opacity: 0.75; cursor: pointer`;
  return button;
}

/** @param {Blob} blob @returns {Promise<string>} */
const toBase64 = (blob) =>
  new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^.*,/, ""));
    reader.readAsDataURL(blob);
  });

/** @param {{ id: string, digest: string, page_seal: string }} page */
// biome-ignore lint/correctness/noUnusedVariables: the MCP server appends the call
function connectToMcpHost(page) {
  const RETRY_MS = 1000;
  installBridge((emit) => {
    /** @type {PromiseWithResolvers<object>} */
    const opened = Promise.withResolvers();
    /** @type {{ theme?: "light" | "dark", locale?: string, displayMode?: string, availableDisplayModes?: string[] }} */
    const context = {};
    let closed = false;
    const button = displayModeButton();
    button.onclick = async () => {
      const wanted = context.displayMode === "fullscreen" ? "inline" : "fullscreen";
      adopt({ displayMode: (await host.request("ui/request-display-mode", { mode: wanted })).mode });
    };

    const host = talkToParent((method, params) => {
      if (method === "ui/notifications/host-context-changed") adopt(params);
      else if (method === "ui/resource-teardown") closed = true;
      else if (method === "ui/notifications/tool-cancelled") opened.reject(failure(params.reason));
      else if (method === "ui/notifications/tool-result") {
        const view = params._meta?.["opkit/view"];
        if (view) opened.resolve(view);
        else opened.reject(failure(params.content?.[0]?.text));
      }
    });

    /** @param {string | undefined} text */
    const failure = (text) => bridgeError("disconnected", text ?? "the app could not be opened");

    /** @param {typeof context} changes */
    function adopt(changes) {
      Object.assign(context, changes);
      const root = document.documentElement;
      root.dataset.displayMode = context.displayMode ?? "inline";
      button.title = context.displayMode === "fullscreen" ? "Leave full screen" : "Full screen";
      button.ariaLabel = button.title;
      if (!context.availableDisplayModes?.includes("fullscreen")) button.remove();
      else if (!button.isConnected) root.append(button);
      const themeMode = context.theme ?? root.dataset.themeMode;
      emit("appearance", { themeMode, lang: context.locale ?? navigator.language });
    }

    /** @type {Transport["call"]} */
    async function forward(method, args) {
      const call = { ...page, ...(await opened.promise), method, args };
      const result = await host.request("tools/call", { name: "view_call", arguments: call });
      if (!result.structuredContent) throw failure(result.content?.[0]?.text);
      const { value, refusal } = result.structuredContent;
      if (refusal) throw bridgeError(refusal.code, refusal.message);
      return value;
    }

    /** @param {() => void} listening called once no later event can be missed */
    async function followEvents(listening) {
      const view = crypto.getRandomValues(new Uint32Array(2)).join("-");
      for (let cursor = 0; !closed; ) {
        const reply = /** @type {{ events: any[], missed: boolean } | null} */ (
          await forward("events", [view, cursor]).catch(() => null)
        );
        listening();
        if (!reply) {
          await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
          continue;
        }
        if (reply.missed && cursor > 0) {
          emit("connection", { connected: true });
          await forward("load", []).then(
            (state) => emit("state", state),
            () => {},
          );
        }
        cursor += 1;
        for (const { type, version, value, run, event } of reply.events) {
          emit(type, type === "state" ? { version, value } : { run, event });
        }
      }
    }

    /** @type {Record<string, (...args: any[]) => Promise<unknown>>} */
    const local = {
      async download(name, data) {
        const resource = { uri: `file:///${encodeURIComponent(name)}`, blob: await toBase64(data) };
        const refused = await host
          .request("ui/download-file", { contents: [{ type: "resource", resource }] })
          .then(
            (result) => result.isError,
            () => true,
          );
        if (refused)
          throw bridgeError("not-available", "the file was not saved; open the app in opkit to save it");
      },
      async "files.read"(path) {
        const file = /** @type {{ type: string, base64: string }} */ (await forward("files.read", [path]));
        return new Blob([Uint8Array.from(atob(file.base64), (byte) => byte.charCodeAt(0))], {
          type: file.type,
        });
      },
    };

    async function connect() {
      const { hostContext } = await host.request("ui/initialize", {
        appInfo: { name: page.id, version: page.digest },
        appCapabilities: { availableDisplayModes: ["inline", "fullscreen"] },
        protocolVersion: "2026-01-26",
      });
      adopt(hostContext ?? {});
      host.notify("ui/notifications/initialized", {});
      reportHeight((height) => host.notify("ui/notifications/size-changed", { height }));
      await opened.promise;
      await new Promise((listening) => void followEvents(() => listening(undefined)));
    }

    return {
      ready: connect(),
      call: (method, args) => local[method]?.(...args) ?? forward(method, args),
    };
  });
}
