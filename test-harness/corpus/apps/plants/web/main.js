const app = window.openprogramApp,
  $ = (id) => document.getElementById(id);
const esc = (s) => String(s).replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`);
const norm = (v) => ({ plants: [], notes: "", ...v });
let doc = { version: -1, value: norm({}) },
  dirty = false,
  adding = false,
  queue = Promise.resolve();
function show(d) {
  if (d.version < doc.version) return;
  doc = { version: d.version, value: norm(d.value) };
  draw();
}
function draw() {
  $("list").innerHTML = doc.value.plants
    .map(
      (p) =>
        `<li data-id="${p.id}"><b>${esc(p.name)}</b> in ${esc(p.room)} <input type="checkbox" aria-label="Watered ${esc(p.name)}" ${p.watered ? "checked" : ""}> <button aria-label="Remove ${esc(p.name)}">Remove</button></li>`,
    )
    .join("");
  if (!dirty) $("notes").value = doc.value.notes;
}
function change(fn) {
  const job = queue
    .then(async () => {
      for (;;) {
        const cur = await app.load();
        const value = norm(cur.value);
        fn(value);
        try {
          show(await app.save(value, cur.version));
          return;
        } catch (e) {
          if (e.code !== "conflict") throw e;
        }
      }
    })
    .then(
      () => {
        $("err").textContent = "";
        return true;
      },
      (e) => {
        $("err").textContent = `Could not save: ${e.message}`;
        draw();
        return false;
      },
    );
  queue = job;
  return job;
}
let draftId = null;
async function add() {
  const name = $("name").value.trim(),
    room = $("room").value;
  if (!name || adding) return;
  adding = true;
  draftId ??= Math.random().toString(36).slice(2);
  const id = draftId;
  const ok = await change((v) => {
    v.plants = v.plants.filter((p) => p.id !== id);
    v.plants.push({ id, name, room, watered: false });
  });
  if (ok) {
    draftId = null;
    if ($("name").value.trim() === name) $("name").value = "";
  }
  adding = false;
}
$("add").onclick = add;
$("name").oninput = () => {
  draftId = null;
};
$("name").onkeydown = (e) => {
  if (e.key === "Enter") add();
};
$("list").onchange = (e) => {
  const id = e.target.closest("li").dataset.id,
    on = e.target.checked;
  change((v) => {
    const p = v.plants.find((p) => p.id === id);
    if (p) p.watered = on;
  });
};
$("list").onclick = (e) => {
  if (e.target.tagName !== "BUTTON" || e.detail > 1) return;
  const id = e.target.closest("li").dataset.id;
  change((v) => {
    v.plants = v.plants.filter((p) => p.id !== id);
  });
};
$("notes").oninput = () => {
  dirty = true;
  $("saved").textContent = "";
};
$("keep").onclick = async () => {
  const text = $("notes").value;
  if (
    (await change((v) => {
      v.notes = text;
    })) &&
    $("notes").value === text
  ) {
    dirty = false;
    $("saved").textContent = "Saved";
  }
};
async function boot() {
  try {
    show(await app.load());
    $("all").disabled = false;
    $("err").textContent = "";
  } catch {
    $("err").textContent = "Could not load, retrying";
    setTimeout(boot, 1000);
  }
}
app.on("state", () => app.load().then(show, () => {}));
boot();
