import { action, createStore, find, formAction, h, operation } from "@opkit/sdk";

// A question is stored first, so that it is kept, with a Retry, whatever happens to its answer.
const store = createStore({ questions: [] });
const jobs = new Map();
function job(id) {
  if (!jobs.has(id)) {
    const entry = { operation: operation("answer", { id }), state: {} };
    jobs.set(id, entry);
    entry.operation.subscribe((state) => {
      entry.state = state;
      queueMicrotask(draw);
    });
  }
  return jobs.get(id);
}
function status(q) {
  if (q.answer !== null) return h("p", {}, q.answer);
  const { operation: op, state } = job(q.id);
  if (state.busy) return h("p", {}, "Sending…");
  return h(
    "p",
    {},
    state.error ? `Not answered: ${state.error} ` : "Not sent yet ",
    h("button", { onclick: () => op.start({ id: q.id }) }, "Retry"),
  );
}
function draw() {
  find("ul").replaceChildren(
    ...(store.get()?.questions ?? []).map((q) =>
      h(
        "li",
        {},
        h("b", {}, q.text),
        status(q),
        h(
          "button",
          {
            onclick: action(() =>
              store.update((s) => {
                s.questions = s.questions.filter((x) => x.id !== q.id);
              }),
            ),
          },
          "Discard",
        ),
      ),
    ),
  );
}
store.subscribe(draw);
find("form").onsubmit = formAction(
  async ({ text }) => {
    const id = crypto.randomUUID();
    await store.update((s) => {
      s.questions.push({ id, text, answer: null });
    });
    job(id).operation.start({ id });
  },
  { clear: true },
);
