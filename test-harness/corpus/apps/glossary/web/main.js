import { action, createStore, download, find, h } from "@opkit/sdk";

const store = createStore({ entries: [], trash: [] }),
  rows = new Map();
const status = (t) => (find("#status").textContent = t);
function cell(id, field, label) {
  const el = h("div", { contentEditable: "plaintext-only", role: "textbox", "aria-label": label });
  el.oninput = () => {
    el.dirty = true;
    status("編集中");
  };
  el.onkeydown = (e) => {
    if (e.key === "Enter" && !e.isComposing) {
      e.preventDefault();
      el.blur();
    }
  };
  el.onblur = (event) =>
    action(async () => {
      if (!el.dirty) return;
      const text = el.textContent.trim();
      await store.update((s) => {
        const x = [...s.entries, ...s.trash].find((y) => y.id === id);
        if (!x) throw new Error("この用語は削除されました。");
        x[field] = text;
      });
      if (el.textContent.trim() === text) el.dirty = false;
      status("保存しました");
    })(event);
  return el;
}
function row(id) {
  const term = cell(id, "term", "用語"),
    meaning = cell(id, "meaning", "意味");
  const remove = action(() =>
    store.update((s) => {
      const at = s.entries.findIndex((x) => x.id === id);
      if (at >= 0) s.trash = [...s.trash, ...s.entries.splice(at, 1)].slice(-10);
    }),
  );
  return { term, meaning, li: h("li", {}, term, meaning, h("button", { onclick: remove }, "削除")) };
}
store.subscribe((s) => {
  for (const [id, r] of rows)
    if (!s.entries.some((x) => x.id === id)) {
      r.li.remove();
      rows.delete(id);
    }
  for (const x of s.entries) {
    if (!rows.has(x.id)) {
      rows.set(x.id, row(x.id));
      find("#list").append(rows.get(x.id).li);
    }
    for (const f of ["term", "meaning"]) {
      const el = rows.get(x.id)[f];
      if (!el.dirty && el.textContent !== x[f]) el.textContent = x[f];
    }
  }
  find("#undo").disabled = !s.trash.length;
});
find("#add").onclick = action(async () => {
  const id = crypto.randomUUID();
  await store.update((s) => {
    s.entries.push({ id, term: "", meaning: "" });
  });
  rows.get(id)?.term.focus();
});
find("#undo").onclick = action(() => {
  const id = store.get().trash.at(-1)?.id;
  return store.update((s) => {
    const at = s.trash.findIndex((x) => x.id === id);
    if (at >= 0) s.entries.push(...s.trash.splice(at, 1));
  });
});
find("#out").onclick = action(async () => {
  await store.loaded();
  await download("yougo.json", JSON.stringify(store.get().entries, null, 2));
});
