// The bridge's transport inside a view: the one MessagePort that the view hands this frame.
// It follows bridge.js on the same line, so a `//` comment must stand on a line of its own.

installBridge((emit) => {
  /** @type {Map<number, { resolve: (value: unknown) => void, reject: (error: Error) => void }>} */
  const calls = new Map();
  let lastId = 0;

  /** @type {Promise<MessagePort>} */
  const connected = new Promise((resolve, reject) => {
    if (parent === window) {
      reject(bridgeError("disconnected", "this page is outside its view; open the app in opkit"));
      return;
    }
    const view = parent;
    addEventListener(
      "message",
      (event) => {
        const [port] = event.ports;
        if (event.source !== view || event.data?.opkit !== "port" || !port) return;
        event.stopImmediatePropagation();
        port.onmessage = receive;
        emit("appearance", event.data.appearance);
        resolve(port);
      },
      true,
    );
    view.postMessage({ opkit: "hello", path: location.pathname }, "*");
  });

  /** @param {MessageEvent<ToPage>} event */
  function receive({ data: message, ports }) {
    if (message.type === "event") {
      emit(message.event, message.detail);
    } else if (message.type === "script") {
      const script = document.createElement("script");
      Object.assign(script, { text: message.source, port: ports[0] });
      document.documentElement.appendChild(script).remove();
    } else {
      const call = calls.get(message.id);
      calls.delete(message.id);
      if (message.type === "reply") call?.resolve(message.value);
      else call?.reject(bridgeError(message.code, message.message));
    }
  }

  /** @param {FromPage} message */
  function post(message) {
    connected.then((port) => port.postMessage(message)).catch(() => {});
  }

  /** @param {PageError} error */
  const report = (error) => post({ type: "error", error });

  addEventListener(
    "error",
    (/** @type {Event} */ event) => {
      if (event instanceof ErrorEvent) {
        const { message, filename: file, lineno: line, colno: column } = event;
        report({ kind: "error", message, stack: event.error?.stack, file, line, column });
      } else if (event.target instanceof Element) {
        const url = event.target.getAttribute("src") ?? event.target.getAttribute("href");
        if (url) report({ kind: "resource", message: `could not load ${url}` });
      }
    },
    true,
  );
  addEventListener("unhandledrejection", ({ reason }) => {
    report({ kind: "rejection", message: `Unhandled rejection: ${reason}`, stack: reason?.stack });
  });
  addEventListener("securitypolicyviolation", (event) => {
    const { sourceFile: file, lineNumber: line, columnNumber: column } = event;
    const message = `the sandbox blocked ${event.blockedURI} (${event.effectiveDirective})`;
    report({ kind: "csp", message, file, line, column });
  });
  addEventListener("pagehide", ({ persisted }) => {
    if (!persisted) post({ type: "leaving" });
  });

  return {
    ready: connected.then(() => {}),
    call: (method, args) =>
      new Promise((resolve, reject) => {
        lastId += 1;
        calls.set(lastId, { resolve, reject });
        post({ type: "call", id: lastId, method, args });
      }),
  };
});
