/** Turns what the user types in the host's text box into a stored proposal. */

import { app, find, messageOf, type Proposal, propose, resumeProposal } from "@opkit/sdk";
import { type Reply, store } from "./store";

const REPLY_SCHEMA = {
  type: "object",
  properties: {
    summary: { type: "string", description: "The answer, in a few plain sentences." },
    packages: {
      description: "The whole graph after the change in question. The same graph, if there is none.",
      type: "array",
      items: {
        type: "object",
        properties: { name: { type: "string" }, needs: { type: "array", items: { type: "string" } } },
        required: ["name", "needs"],
        additionalProperties: false,
      },
    },
  },
  required: ["summary", "packages"],
  additionalProperties: false,
};

const revision = () => store.get()?.revision;

async function ask(request: string) {
  const { sessionId } = await app.agent.ensureSession({ sessionName: "Dependencies" });
  await app.chat.focusSession(sessionId);
  const { packages, selected } = await store.loaded();
  return propose<Reply>({
    protocol: "dependency-explorer/1",
    request,
    state: { packages, selected },
    revision,
    output: REPLY_SCHEMA,
    sessionId,
    onStarted: (asking) => store.update((state) => ({ ...state, asking })),
  });
}

/** Stores the reply as the open proposal, unless another view has done so or a later question has been asked. */
async function keep(reply: Promise<Proposal<Reply>>) {
  const proposal = await reply;
  await store.update((state) => {
    if (state.asking?.turnId === proposal.turnId) Object.assign(state, { asking: null, proposal });
  });
}

let waiting = 0;

async function showWhile(work: Promise<unknown>) {
  waiting += 1;
  find("#ask-error").textContent = "";
  find("#asking").textContent = "Thinking…";
  await work.catch((error) => {
    find("#ask-error").textContent = messageOf(error);
  });
  waiting -= 1;
  if (waiting === 0) find("#asking").textContent = "";
}

export async function joinConversation() {
  app.chat.onUserMessage(({ text }) => showWhile(keep(ask(text))));
  await app.chat.claimComposer({
    title: "Dependencies",
    composer: { placeholder: "Ask about the selected package" },
    suggestions: ["What breaks if I remove this?", "What could replace this?"],
  });

  // A question that was asked before this view opened may still be under way, or answered since.
  const { asking } = await store.loaded();
  if (asking && asking.revision === revision() && waiting === 0) {
    await showWhile(keep(resumeProposal(asking, revision)));
  }
}
