/** The open paper: its text, its summary and its annotations. */

import { action, find, formAction, h, type OperationState, operation, renderList, run } from "@opkit/sdk";
import { type Annotation, store } from "./store";

let path = "";
let summarize = operation("summarize", { path });
let stopFollowing = () => {};

export const shownPaper = () => path;

export async function openPaper(chosen: string) {
  path = chosen;
  find("main").hidden = false;
  find("#no-choice").hidden = true;
  find("#path").textContent = path;
  find("#text").textContent = "";
  drawStored();

  // Only this paper's runs count, so that several summaries can be under way at once.
  stopFollowing();
  summarize = operation("summarize", { path });
  stopFollowing = summarize.subscribe(drawRun);

  const text = await run("read_paper", { path });
  if (path === chosen) find("#text").textContent = text;
}

function drawStored() {
  const state = store.get();
  find("#summary").textContent = state?.summaries[path] ?? "";
  renderList(
    find("#annotations"),
    state?.annotations.filter((note) => note.path === path) ?? [],
    annotationRow,
  );
}

function drawRun({ busy, question, error }: OperationState<"summarize">) {
  find<HTMLButtonElement>("#summarize").disabled = busy;
  find("#cancel").hidden = !busy;
  find("#answers").hidden = question === null;
  find("#summary-status").textContent = question ?? (busy ? "Reading the paper…" : "");
  find("#summary-error").textContent = error;
}

function annotationRow({ id, text }: Annotation) {
  const remove = () =>
    store.update((state) => {
      state.annotations = state.annotations.filter((note) => note.id !== id);
    });
  const button = h(
    "button",
    { className: "quiet", ariaLabel: `Delete ${text}`, onclick: action(remove) },
    "Delete",
  );
  return h("li", { className: "row" }, h("span", { className: "grow" }, text), button);
}

function annotate({ text }: { text: string }) {
  const annotation = { id: crypto.randomUUID(), path, text: text.trim() };
  return store.update((state) => state.annotations.push(annotation));
}

store.subscribe(drawStored);
find("form").onsubmit = formAction(annotate, { clear: true });
find("#summarize").onclick = action(() => summarize.start({ path }));
find("#cancel").onclick = action(() => summarize.cancel());
for (const button of find("#answers").querySelectorAll("button")) {
  button.onclick = action(() => summarize.answer(button.textContent));
}
