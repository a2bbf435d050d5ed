// Tries each way that a page has of reaching something, and names those that worked.
window.reachOut = async ({ canary, neighbour }) => {
  const loads = (tag, properties) =>
    new Promise((onload, onerror) => {
      document.body.append(Object.assign(document.createElement(tag), { onload, onerror }, properties));
    });
  const opens = (source) => new Promise((onopen, onerror) => Object.assign(source, { onopen, onerror }));
  // These report nothing themselves, so the browser's refusal is what is awaited.
  const unlessBlocked = (directive, act) =>
    new Promise((_, blocked) => {
      addEventListener("securitypolicyviolation", (event) => {
        if (event.effectiveDirective === directive) blocked();
      });
      act();
    });
  const found = (value) => value || Promise.reject();
  const fetched = async (url) => found((await fetch(url)).ok);
  const add = (html) => document.body.insertAdjacentHTML("beforeend", html);
  const workerSource = () => URL.createObjectURL(new Blob([`fetch("${canary}")`]));

  const attempts = {
    "own fetch": () => fetched("own.js"),
    "own module": () => loads("script", { type: "module", src: "own.js" }),
    "data image": () => loads("img", { src: 'data:image/svg+xml,<svg xmlns="http://www.w3.org/2000/svg"/>' }),
    WebAssembly: () => WebAssembly.compile(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0])),
    Python: () => fetched("backend.py"),
    manifest: () => fetched("application.json"),
    API: () => fetch("/api/applications", { mode: "no-cors" }),
    neighbour: () => fetched(neighbour),
    fetch: () => fetch(canary, { mode: "no-cors" }),
    beacon: () => unlessBlocked("connect-src", () => navigator.sendBeacon(canary)),
    socket: () => opens(new WebSocket(canary.replace("http", "ws"))),
    stream: () => opens(new EventSource(canary)),
    image: () => loads("img", { src: canary }),
    script: () => loads("script", { src: canary }),
    style: () => loads("link", { rel: "stylesheet", href: canary }),
    prefetch: () => loads("link", { rel: "prefetch", href: canary }),
    audio: () => loads("audio", { src: canary }),
    font: () => new FontFace("canary", `url(${canary})`).load(),
    frame: () => unlessBlocked("frame-src", () => add(`<iframe src="${canary}"></iframe>`)),
    object: () => unlessBlocked("object-src", () => add(`<object data="${canary}"></object>`)),
    worker: () => opens(new Worker(workerSource())),
    popup: () => found(open(canary)),
    localStorage: () => localStorage.length,
    cookies: () => document.cookie,
    "the view's storage": () => parent.localStorage.length,
    "leaving the view": () => top.location.replace(canary),
  };
  if (top === window) delete attempts["leaving the view"];
  add(`<form action="${canary}"></form>`);
  document.forms[0].submit();

  const allowed = [];
  for (const [name, attempt] of Object.entries(attempts)) {
    try {
      await attempt();
      allowed.push(name);
    } catch {}
  }
  return allowed;
};
