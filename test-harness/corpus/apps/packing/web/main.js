const api = window.openprogramApp;
const $ = (id) => document.getElementById(id);
const esc = (s) => String(s).replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`);
const uid = () => Math.random().toString(36).slice(2, 12);
const say = (text) => {
  $("error").textContent = text;
};
const defaults = () => ({ items: [], mode: "Train", notes: "" });
let state = defaults(),
  version = -1,
  queue = Promise.resolve();
let editing = null,
  firstClick = null,
  notesDirty = false,
  adding = false,
  draftId = uid();

function accept(doc) {
  if (doc.version <= version) return;
  version = doc.version;
  state = { ...defaults(), ...doc.value };
  draw();
}
function change(fn) {
  const job = queue
    .then(async () => {
      for (;;) {
        const doc = await api.load();
        const next = { ...defaults(), ...doc.value };
        fn(next);
        try {
          return accept(await api.save(next, doc.version));
        } catch (e) {
          if (e.code !== "conflict") throw e;
        }
      }
    })
    .then(
      () => {
        say("");
        return true;
      },
      (e) => {
        say(`Could not save: ${e.message}`);
        draw();
        return false;
      },
    );
  queue = job;
  return job;
}
const edit = (id, fn) =>
  change((s) => {
    const it = s.items.find((i) => i.id === id);
    if (it) fn(it);
  });

function draw() {
  const typed = $("rename")?.value;
  $("mode").value = state.mode;
  if (!notesDirty) $("notes").value = state.notes;
  $("list").innerHTML = state.items
    .map((it) =>
      it.id === editing
        ? `<li data-id="${it.id}"><input id="rename" aria-label="Item name" value="${esc(typed ?? it.name)}"> <button data-do="apply">Apply</button></li>`
        : `<li data-id="${it.id}"><label><input type="checkbox" ${it.packed ? "checked" : ""}> ${esc(it.name)}</label> × ${it.qty}
       <button data-do="more">One more</button> <button data-do="up">Move up</button>
       <button data-do="edit">Rename</button> <button data-do="remove">Remove</button></li>`,
    )
    .join("");
}
async function add() {
  const name = $("name").value.trim(),
    id = draftId;
  if (!name || adding) return;
  adding = true;
  const ok = await change((s) => {
    s.items = s.items.filter((i) => i.id !== id);
    s.items.push({ id, name, qty: 1, packed: false });
  });
  adding = false;
  if (ok) {
    draftId = uid();
    if ($("name").value.trim() === name) $("name").value = "";
  }
}
$("add").onclick = add;
$("name").onkeydown = (e) => {
  if (e.key === "Enter") add();
};
$("mode").onchange = () => {
  const mode = $("mode").value;
  change((s) => {
    s.mode = mode;
  });
};
$("list").onchange = (e) => {
  if (e.target.type !== "checkbox") return;
  const packed = e.target.checked;
  edit(e.target.closest("li").dataset.id, (it) => {
    it.packed = packed;
  });
};
$("list").onclick = async (e) => {
  const what = e.target.dataset.do,
    id = e.target.closest("li")?.dataset.id;
  if (e.detail <= 1) firstClick = what;
  if (what === "more" && firstClick === "more")
    return edit(id, (it) => {
      it.qty += 1;
    });
  if (e.detail > 1) return;
  if (what === "remove")
    change((s) => {
      s.items = s.items.filter((i) => i.id !== id);
    });
  if (what === "up") {
    const to = Math.max(0, state.items.findIndex((i) => i.id === id) - 1);
    change((s) => {
      const at = s.items.findIndex((i) => i.id === id);
      if (at >= 0) s.items.splice(to, 0, ...s.items.splice(at, 1));
    });
  }
  if (what === "edit") {
    $("rename")?.remove();
    editing = id;
    draw();
  }
  if (what === "apply") {
    const name = $("rename").value.trim();
    if (
      name &&
      (await edit(id, (it) => {
        it.name = name;
      }))
    ) {
      editing = null;
      draw();
    }
  }
};
$("reset").onclick = () =>
  change((s) =>
    s.items.forEach((i) => {
      i.packed = false;
    }),
  );
$("notes").oninput = () => {
  notesDirty = true;
  $("status").textContent = "";
};
$("save").onclick = async () => {
  const notes = $("notes").value;
  const ok = await change((s) => {
    s.notes = notes;
  });
  if (ok && $("notes").value === notes) {
    notesDirty = false;
    $("status").textContent = "Saved";
  }
};
api.on("state", () => api.load().then(accept, () => {}));
(async function start() {
  try {
    accept(await api.load());
    say("");
    $("all").disabled = false;
  } catch {
    say("Could not load; trying again.");
    setTimeout(start, 1000);
  }
})();
