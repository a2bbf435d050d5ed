// The least of the DevTools protocol that can open a page and hear that it has drawn. It enables no
// domain that watches requests or the console, since that would slow the tools unequally.

import { spawn } from "node:child_process";
import { once } from "node:events";

/** Runs in every document; the top one collects what the app's probe posts. */
const LISTENER = `
  const drawings = new Map();
  const drawing = (version) => drawings.get(version) ?? drawings.set(version, Promise.withResolvers()).get(version);
  addEventListener("message", ({ data }) => data?.at && drawing(data.drawn).resolve(data.at));
  window.drawnAt = (version) => drawing(version).promise;`;
const DEADLINE_MS = 120_000;

/**
 * @param {string} program
 * @param {string} profile an empty folder
 */
export function launch(program, profile) {
  const flags = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
  ];
  if (process.getuid?.() === 0) flags.push("--no-sandbox");
  const child = spawn(program, [...flags, `--user-data-dir=${profile}`], {
    stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
  });
  const requests = /** @type {import("node:stream").Writable} */ (child.stdio[3]);
  const replies = /** @type {import("node:stream").Readable} */ (child.stdio[4]);
  /** @type {Map<number, (reply: any) => void>} */
  const waiting = new Map();
  let lastId = 0;
  let unread = "";
  replies.setEncoding("utf8").on("data", (text) => {
    const messages = (unread + text).split("\0");
    unread = messages.pop() ?? "";
    for (const message of messages.map((json) => JSON.parse(json))) waiting.get(message.id)?.(message);
  });

  /** @type {(method: string, params?: object, sessionId?: string) => Promise<any>} */
  const send = (method, params = {}, sessionId = undefined) =>
    new Promise((resolve, reject) => {
      lastId += 1;
      const deadline = setTimeout(reject, DEADLINE_MS, new Error(`${method} got no answer`));
      waiting.set(lastId, ({ result, error }) => {
        clearTimeout(deadline);
        if (error || result.exceptionDetails) reject(new Error(JSON.stringify(error ?? result)));
        else resolve(result);
      });
      requests.write(`${JSON.stringify({ id: lastId, method, params, sessionId })}\0`);
    });

  return {
    /** Tabs share the browser's HTTP cache, as a person's do. */
    async newTab() {
      const { targetId } = await send("Target.createTarget", {
        url: "about:blank",
        width: 1280,
        height: 800,
      });
      const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
      await send("Page.enable", {}, sessionId);
      await send("Page.addScriptToEvaluateOnNewDocument", { source: `{${LISTENER}}` }, sessionId);
      return {
        /** @param {string} url */
        open: (url) => send("Page.navigate", { url }, sessionId),
        /** When that version of the probe was drawn, in milliseconds since 1970. @type {(version: number) => Promise<number>} */
        async drawnAt(version) {
          const evaluation = { expression: `drawnAt(${version})`, awaitPromise: true };
          return (await send("Runtime.evaluate", evaluation, sessionId)).result.value;
        },
        close: () => send("Target.closeTarget", { targetId }),
      };
    },
    async close() {
      await Promise.all([once(child, "exit"), send("Browser.close")]);
    },
  };
}
