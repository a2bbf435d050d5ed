import { action, confirm, createStore, find, formAction, h, renderList } from "@opkit/sdk";
import { evaluate } from "./evaluate";

interface Entry {
  id: string;
  expression: string;
  result: string;
}

// There is no backend: the page itself saves the history.
const store = createStore({ history: [] as Entry[] });
const field = find<HTMLInputElement>("input");

store.subscribe(({ history }) => {
  renderList(find("#history"), history, entryRow);
  find("#empty").textContent = history.length === 0 ? "Nothing worked out yet." : "";
  find("#forget").hidden = history.length === 0;
});

function entryRow({ expression, result }: Entry) {
  return h(
    "li",
    { className: "row" },
    h("span", { className: "grow muted" }, `${expression} = `, h("strong", {}, result)),
    h(
      "button",
      { className: "quiet", ariaLabel: `Reuse ${expression}`, onclick: () => enter(expression) },
      "Reuse",
    ),
  );
}

function enter(expression: string) {
  field.value = expression;
  showPreview();
}

function showPreview() {
  const preview = find("output");
  try {
    const result = evaluate(field.value);
    preview.textContent = result === field.value ? "" : `= ${result}`;
  } catch {
    // Half-typed arithmetic is no mistake yet. Equals will say what is wrong.
    preview.textContent = "";
  }
}

field.oninput = showPreview;
find("#clear").onclick = () => enter("");
find("#backspace").onclick = () => enter(field.value.slice(0, -1));
for (const key of document.querySelectorAll<HTMLButtonElement>(".keys [value]")) {
  key.onclick = () => enter(field.value + key.value);
}

find("form").onsubmit = formAction<"expression">(async ({ expression }) => {
  const result = evaluate(expression);
  if (result === expression.trim()) return;
  // Made out here, since update() runs its function again when another view saves first.
  const entry = { id: crypto.randomUUID(), expression, result };
  await store.update((state) => state.history.unshift(entry));
  if (field.value === expression) enter(result);
});

find("#forget").onclick = action(async () => {
  const seen = new Set(store.get()?.history.map((entry) => entry.id));
  if (!(await confirm("Delete the whole history?", { ok: "Delete" }))) return;
  await store.update((state) => {
    state.history = state.history.filter((entry) => !seen.has(entry.id));
  });
});
