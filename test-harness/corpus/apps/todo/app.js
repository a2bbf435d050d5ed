const app = window.openprogramApp;
const $ = (id) => document.getElementById(id);
let todos = [];
let version = 0;
let adding = false;

function show(doc) {
  if (doc.version < version) return;
  version = doc.version;
  todos = doc.value.todos ?? [];
  render();
}

function report(error) {
  $("error").textContent = `Something went wrong: ${error.message}`;
}

async function change(edit) {
  $("error").textContent = "";
  for (;;) {
    const doc = await app.load();
    const next = { ...doc.value, todos: edit(doc.value.todos ?? []) };
    try {
      return show(await app.save(next, doc.version));
    } catch (error) {
      if (!error.message.includes("state changed")) throw error;
    }
  }
}

async function add() {
  const title = $("title").value.trim();
  if (!title || adding) return;
  adding = true;
  const todo = { id: crypto.randomUUID(), title, done: false };
  try {
    await change((list) => [...list, todo]);
    $("title").value = "";
  } catch (error) {
    report(error);
  }
  adding = false;
}

function row(todo) {
  const box = document.createElement("input");
  box.type = "checkbox";
  box.checked = todo.done;
  box.onchange = () => {
    const done = box.checked;
    change((list) => list.map((t) => (t.id === todo.id ? { ...t, done } : t))).catch((error) => {
      render();
      report(error);
    });
  };
  const text = document.createElement("span");
  text.textContent = todo.title;
  const label = document.createElement("label");
  label.append(box, text);

  const remove = document.createElement("button");
  remove.textContent = "Delete";
  remove.setAttribute("aria-label", `Delete ${todo.title}`);
  remove.onclick = (event) => {
    if (event.detail > 1) return;
    change((list) => list.filter((t) => t.id !== todo.id)).catch(report);
  };

  const item = document.createElement("li");
  item.append(remove, label);
  return item;
}

function render() {
  $("list").replaceChildren(...todos.map(row));
}

$("add").onclick = add;
$("title").onkeydown = (event) => {
  if (event.key === "Enter") add();
};
app.on("state", () => app.load().then(show, report));
app.load().then(show, report);
