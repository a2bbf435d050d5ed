import { action, confirm, createStore, find, formAction, h, operation, renderList } from "@opkit/sdk";

const store = createStore({ messages: [] });
const reply = operation("reply");
const form = find("form");

function ago(at) {
  const minutes = Math.floor((Date.now() / 1000 - at) / 60);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : new Date(at * 1000).toLocaleDateString();
}

/** The model writes **bold**; everything else stays text. */
function emphasised(text) {
  return text.split("**").map((part, index) => (index % 2 ? h("strong", {}, part) : part));
}

function bubble({ role, text, when }) {
  const body = h("span", {}, ...(role === "tutor" ? emphasised(text) : [text]));
  return h("p", { className: role }, body, h("small", {}, when));
}

function draw() {
  const messages = store.get()?.messages ?? [];
  const rows = messages.map((message) => ({ ...message, when: ago(message.at) }));
  renderList(find("#log"), rows, bubble);
}

store.subscribe(() => {
  draw();
  find("#scroller").scrollTop = find("#scroller").scrollHeight;
});
setInterval(draw, 30_000);

reply.subscribe(({ busy, error, input }) => {
  find("#pending").textContent = busy ? (input?.message ?? "") : "";
  find("#pending").hidden = !busy;
  find("#typing").hidden = !busy;
  find("#stop").hidden = !busy;
  find("#send").disabled = busy;
  find("#new").disabled = busy;
  find("#error").textContent = error ? `The tutor could not answer. ${error}` : "";
});

form.onsubmit = formAction(({ message }) => reply.start({ message }), { clear: true });

find("textarea").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!reply.get().busy) form.requestSubmit();
};

find("#stop").onclick = action(() => reply.cancel());

find("#new").onclick = action(async () => {
  if (!(await confirm("Forget this conversation?", { ok: "Forget it" }))) return;
  await store.update((state) => {
    state.messages = [];
  });
});
