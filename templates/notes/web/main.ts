import { action, createStore, find, formAction, h, operation, renderList, run } from "@opkit/sdk";

interface Note {
  id: string;
  text: string;
}

// The document that backend.py sees too. The page draws only what is stored.
const store = createStore({ notes: [] as Note[], summary: "" });

store.subscribe(({ notes, summary }) => {
  renderList(find("#notes"), notes, noteRow);
  find("#empty").textContent = notes.length === 0 ? "No notes yet." : "";
  find("#summary").textContent = summary;
});

function noteRow({ id, text }: Note) {
  const remove = () =>
    store.update((state) => {
      state.notes = state.notes.filter((note) => note.id !== id);
    });
  return h(
    "li",
    { className: "row" },
    h("span", { className: "grow" }, text),
    h("button", { className: "quiet", ariaLabel: `Delete ${text}`, onclick: action(remove) }, "Delete"),
  );
}

// A quick operation: wait for it. If it fails, the alert says why and the text stays in the field.
find("form").onsubmit = formAction<"text">(({ text }) => run("add_note", { text }), { clear: true });

// A slow operation: follow it, which also works when it began before this view was opened.
const summarize = operation("summarize");

summarize.subscribe(({ busy, error }) => {
  find<HTMLButtonElement>("#summarize").disabled = busy;
  find("#cancel").hidden = !busy;
  find("#summary-status").textContent = busy ? "Reading your notes…" : "";
  find("#summary-error").textContent = error;
});

find("#summarize").onclick = action(() => summarize.start());
find("#cancel").onclick = action(() => summarize.cancel());
