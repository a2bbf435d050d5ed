// What the page of a task surface may ask. None of it can give a grant: only the person can.

import { route } from "../lib/api.js";
import { isLive } from "../lib/run.js";
import { demand, isSegment } from "../view/calls.js";

/**
 * @param {unknown} value
 * @param {string} call
 * @returns {Record<string, any>}
 */
function options(value, call) {
  demand(typeof value === "object" && !Array.isArray(value), `${call}() takes its options as an object`);
  return value ?? {};
}

/**
 * @param {unknown} sessionId
 * @param {unknown} turnId
 */
function turnPath(sessionId, turnId) {
  demand(isSegment(sessionId) && isSegment(turnId), "expected a session's id, then a turn's");
  return route`/sessions/${sessionId}/turns/${turnId}`;
}

/**
 * @param {object} parts
 * @param {import("./types.js").Send} parts.send
 * @param {import("./grants.js").Grants} parts.grants
 * @param {import("./composer.js").Composer} parts.composer
 * @param {import("./transcript.js").Transcript} parts.transcript
 * @param {import("./turn-events.js").TurnEvents} parts.turnEvents
 * @returns {import("../view/calls.js").Calls}
 */
export function surfaceCalls({ send, grants, composer, transcript, turnEvents }) {
  return {
    async "chat.claimComposer"(claim) {
      const { title, composer: box, suggestions } = options(claim, "claimComposer");
      demand(suggestions == null || Array.isArray(suggestions), "suggestions are a list of strings");
      composer.claim({ title, placeholder: box?.placeholder, suggestions: suggestions ?? [] });
    },

    async "chat.releaseComposer"() {
      composer.release();
    },

    async "chat.setComposerDraft"(text) {
      demand(typeof text === "string", "setComposerDraft() takes a string");
      composer.setDraft(text);
    },

    async "chat.focusSession"(id) {
      demand(isSegment(id), "focusSession() takes a session's id");
      await transcript.load(id);
    },

    async "agent.ensureSession"(session) {
      const { sessionName, appDataWorkspace, sessionId } = options(session, "ensureSession");
      return send("POST", "/sessions", { sessionName, appDataWorkspace, sessionId });
    },

    async "agent.run"(prompt, turn) {
      demand(typeof prompt === "string", "agent.run() takes the prompt, a string, first");
      const { sessionId, displayText, method, responseFormat, requestKey } = options(turn, "agent.run");
      const body = { prompt, sessionId, displayText, method, responseFormat, requestKey };
      /** @type {import("./types.js").Turn} */
      const started = await send("POST", "/turns", body);
      turnEvents.follow(started);
      transcript.turnTo(started.sessionId);
      return { sessionId: started.sessionId, turnId: started.turnId, status: started.status };
    },

    async "agent.turnText"(sessionId, turnId) {
      const turn = await send("GET", turnPath(sessionId, turnId));
      if (isLive(turn.status)) turnEvents.follow(turn);
      return { text: turn.text, status: turn.status, error: turn.error };
    },

    async "agent.cancel"(sessionId, turnId) {
      const { status } = await send("POST", `${turnPath(sessionId, turnId)}/cancel`);
      return { sessionId, turnId, status };
    },

    async "tools.call"(name, args) {
      demand(isSegment(name), "tools.call() takes the tool's name, SERVER.TOOL, first");
      const { result } = await grants.around(() =>
        send("POST", route`/tools/${name}`, { arguments: args ?? {} }),
      );
      return result;
    },

    async "net.fetch"(url, init) {
      const { method, headers, body } = options(init, "net.fetch");
      demand(typeof url === "string", "net.fetch() takes a URL first");
      demand(body == null || typeof body === "string", "a body is a string: use JSON.stringify()");
      return grants.around(() => send("POST", "/fetch", { url, method, headers, body }));
    },
  };
}
