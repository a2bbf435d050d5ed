// Defines `window.openprogramApp`. The host joins this file and one transport into a single line
// of a classic script, so a `//` comment must stand on a line of its own.

/**
 * @param {string} code
 * @param {string} message
 * @returns {BridgeError}
 */
function bridgeError(code, message) {
  return Object.assign(new Error(message), { code });
}

/** @param {(emit: Emit) => Transport} connect */
// biome-ignore lint/correctness/noUnusedVariables: the transport that follows calls it
function installBridge(connect) {
  const MAX_PENDING = 64;
  const root = document.documentElement;
  /** @type {Map<string, Set<{ listener: (detail: unknown) => void }>>} */
  const listeners = new Map();
  let pending = 0;

  /** @type {(appearance: Appearance) => void} */
  let appeared = () => {};
  /** @type {Promise<Appearance>} */
  const appearance = new Promise((resolve) => {
    appeared = resolve;
  });

  /** @type {Emit} */
  function emit(event, detail) {
    if (event === "appearance") {
      const look = /** @type {Appearance} */ (detail);
      root.dataset.themeMode = look.themeMode;
      root.lang = look.lang;
      appeared(look);
    }
    for (const { listener } of [...(listeners.get(event) ?? [])]) {
      try {
        listener(detail);
      } catch (error) {
        reportError(error);
      }
    }
  }

  // The frame inherits the shell's colour scheme, so the first paint already has the right theme.
  root.dataset.themeMode = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const transport = connect(emit);
  transport.ready.catch(() => {});

  /**
   * @param {string} method
   * @param {unknown[]} args
   */
  async function send(method, args) {
    if (pending >= MAX_PENDING) {
      throw bridgeError(
        "too-many-calls",
        `a page may have ${MAX_PENDING} calls pending; wait for some before making more`,
      );
    }
    pending += 1;
    try {
      await transport.ready;
      return await transport.call(method, args);
    } finally {
      pending -= 1;
    }
  }

  /**
   * Copies the arguments now: the page may change them before they are sent, and a framework's
   * proxies cannot cross a port.
   * @param {string} method
   * @param {unknown[]} args
   */
  async function call(method, ...args) {
    const copies = args.map((value) => {
      try {
        return JSON.parse(JSON.stringify(value));
      } catch {
        const what = typeof value === "object" ? "an object with a cycle or BigInt" : typeof value;
        throw bridgeError("invalid-argument", `${method}() takes JSON values, not ${what}`);
      }
    });
    return send(method, copies);
  }

  /**
   * @param {string} name
   * @param {BlobPart} data
   */
  async function download(name, data) {
    const binary = data instanceof Blob || data instanceof ArrayBuffer || ArrayBuffer.isView(data);
    if (typeof name !== "string" || !name || !(binary || typeof data === "string")) {
      throw bridgeError(
        "invalid-argument",
        "download() takes a file name, then a string, Blob, ArrayBuffer or typed array",
      );
    }
    await send("download", [name, new Blob([data])]);
  }

  /**
   * @param {string} event
   * @param {(detail: unknown) => void} listener
   */
  function on(event, listener) {
    if (typeof listener !== "function") {
      throw bridgeError("invalid-argument", "on() takes an event's name, then a function");
    }
    const subscription = { listener };
    const subscriptions = listeners.get(event) ?? new Set();
    listeners.set(event, subscriptions.add(subscription));
    return () => {
      subscriptions.delete(subscription);
    };
  }

  const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

  /** @type {(method: string, count: number) => (...args: unknown[]) => Promise<unknown>} */
  const forward =
    (method, count) =>
    (...args) =>
      call(method, ...Array.from({ length: count }, (_, index) => args[index] ?? null));

  // The API of a task surface. An app that declares no permissions has it too, and is refused.
  const app = {
    chat: {
      claimComposer: forward("chat.claimComposer", 1),
      releaseComposer: forward("chat.releaseComposer", 0),
      focusSession: forward("chat.focusSession", 1),
      setComposerDraft: forward("chat.setComposerDraft", 1),
      onUserMessage: on.bind(null, "user-message"),
    },
    agent: {
      ensureSession: forward("agent.ensureSession", 1),
      run: forward("agent.run", 2),
      turnText: forward("agent.turnText", 2),
      cancel: forward("agent.cancel", 2),
      onEvent: on.bind(null, "agent"),
    },
    tools: { call: forward("tools.call", 2) },
    net: { fetch: forward("net.fetch", 2) },
  };

  const openprogramApp = {
    ready: transport.ready,
    appearance,
    on,
    download,
    app,
    load: () => call("load"),
    /** @type {(value: unknown, version: number) => Promise<unknown>} */
    save: (value, version) => call("save", value, version),
    /** @type {(operation: string, input?: unknown, requestKey?: string) => Promise<unknown>} */
    run: (operation, input = {}, requestKey = undefined) =>
      call("run", operation, input, requestKey ?? randomKey()),
    runs: () => call("runs"),
    /** @type {(id: string, after?: number) => Promise<unknown>} */
    status: (id, after) => call("status", id, after ?? 0),
    cancel: forward("cancel", 1),
    answer: forward("answer", 3),
    files: { read: forward("files.read", 1) },
  };
  Object.assign(window, { openprogramApp });
  document.currentScript?.remove();
}
