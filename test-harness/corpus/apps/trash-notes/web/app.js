import { action, confirm, createStore, find, formAction, h, renderList } from "@opkit/sdk";

const store = createStore({ notes: [], nextId: 1, tab: "notes" });
let timer;
function toast(text) {
  find("#toast").textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => {
    find("#toast").textContent = "";
  }, 2500);
}
const setDeleted = (id, deletedAt, message) =>
  action(async () => {
    await store.update((s) => {
      const note = s.notes.find((n) => n.id === id);
      if (note) note.deletedAt = deletedAt();
    });
    toast(message);
  });
store.subscribe((s) => {
  const inTrash = s.tab === "trash";
  const trashed = s.notes.filter((n) => n.deletedAt);
  find("#tab-trash").textContent = `Trash (${trashed.length})`;
  find("#tab-trash").setAttribute("aria-pressed", inTrash);
  find("#tab-notes").setAttribute("aria-pressed", !inTrash);
  find("form").hidden = inTrash;
  find("#empty").hidden = !inTrash || !trashed.length;
  renderList(find("ul"), inTrash ? trashed : s.notes.filter((n) => !n.deletedAt), (n) =>
    h(
      "li",
      {},
      h("span", {}, n.text),
      " ",
      n.deletedAt
        ? h("button", { onclick: setDeleted(n.id, () => null, "Restored") }, "Restore")
        : h("button", { onclick: setDeleted(n.id, Date.now, "Moved to trash") }, "Delete"),
    ),
  );
});
for (const tab of ["notes", "trash"]) {
  find(`#tab-${tab}`).onclick = action(() =>
    store.update((s) => {
      s.tab = tab;
    }),
  );
}
find("form").onsubmit = formAction(
  async ({ text }) => {
    await store.update((s) => {
      s.notes.push({ id: s.nextId++, text, deletedAt: null });
    });
    toast("Saved");
  },
  { clear: true },
);
find("#empty").onclick = action(async () => {
  const ids = store
    .get()
    .notes.filter((n) => n.deletedAt)
    .map((n) => n.id);
  if (!(await confirm("Delete these notes for good?", { ok: "Delete for good" }))) return;
  await store.update((s) => {
    s.notes = s.notes.filter((n) => !(n.deletedAt && ids.includes(n.id)));
  });
});
