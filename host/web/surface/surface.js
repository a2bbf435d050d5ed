// What a view gains when its app declares `permissions`: the conversation, grants and presentations.
// Other apps never load it.

import { request, route } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { surfaceCalls } from "./calls.js";
import { Composer } from "./composer.js";
import { Grants } from "./grants.js";
import { presentations } from "./presentations.js";
import { Transcript } from "./transcript.js";
import { TurnEvents } from "./turn-events.js";

await new Promise((settled) => {
  const href = new URL("surface.css", import.meta.url).href;
  document.head.append(h("link", { rel: "stylesheet", href, onload: settled, onerror: settled }));
});

/**
 * @param {import("../view/view.js").View} view
 * @param {import("../view/calls.js").Binding} binding
 * @returns {{ replay: () => Promise<unknown> }} `replay` catches up after a reconnect
 */
export function attachSurface(view, { instanceId, digest, signal }) {
  const instance = route`/api/application-instances/${instanceId}`;
  /** @type {import("./types.js").Send} */
  const send = (method, path, fields) => {
    const body = method === "POST" ? { ...fields, digest: digest() } : fields;
    return request(method, instance + path, { body, signal: signal() });
  };

  const grants = new Grants(send, () => view.opened?.application.title ?? "");
  const turnEvents = new TurnEvents(send, (event) => view.tell("agent", event));
  const composer = new Composer(arrange, (text) => {
    view.tell("user-message", { text, displayText: text });
    view.announce("said", text);
    transcript.expectTurn();
  });
  const transcript = new Transcript(send, (text) => composer.setDraft(text));
  Object.assign(view.calls, surfaceCalls({ send, grants, composer, transcript, turnEvents }));

  const modes = presentations(view);
  const bar = h("header", { class: "surface-bar" }, composer.title, modes, grants.control);
  view.element.prepend(bar, grants.prompt);
  view.element.append(transcript.element, composer.element);

  const hasAgent = () => Boolean(view.opened?.application.permissions?.agent);

  function arrange() {
    const converses = hasAgent() || composer.claimed;
    view.element.classList.add("surface");
    view.element.classList.toggle("converses", converses);
    for (const part of [modes, transcript.element, composer.element]) part.hidden = !converses;
  }

  view.on("agent", ({ event }) => {
    turnEvents.forward(event);
    transcript.apply(event);
  });
  view.on("grants", () => grants.refresh());
  let declared = JSON.stringify(view.opened?.application.permissions);
  view.on("opened", ({ application }) => {
    arrange();
    if (declared !== JSON.stringify(application.permissions)) void grants.refresh();
    declared = JSON.stringify(application.permissions);
  });
  // A claim and a question both belong to the document that made them.
  view.on("unload", () => {
    composer.release();
    grants.abandon();
  });
  // Fetched only once events flow, so that nothing falls between the two.
  view.on("connection", ({ connected }) => {
    if (!connected) return grants.abandon();
    void grants.refresh();
    if (hasAgent()) transcript.load().catch(() => {});
  });

  return { replay: () => turnEvents.replay() };
}
