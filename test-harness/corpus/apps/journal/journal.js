const api = window.openprogramApp;
const entry = document.querySelector("#entry");
const note = document.querySelector("#note");
const reflection = document.querySelector("#reflection");
const reflectButton = document.querySelector("#reflect");
let saving = Promise.resolve();

// The entry is one value that a save replaces, so nobody may type until it is known.
entry.disabled = true;

function open() {
  api.load().then(
    ({ value }) => {
      entry.value = value.entry ?? "";
      entry.disabled = false;
      note.textContent = "";
    },
    () => {
      note.textContent = "Could not open the journal. Trying again…";
      setTimeout(open, 1000);
    },
  );
}

function write(text) {
  return api
    .load()
    .then(({ value, version }) => api.save({ ...value, entry: text }, version))
    .catch((error) => (error.code === "conflict" ? write(text) : Promise.reject(error)));
}

function save() {
  if (entry.disabled) return;
  const text = entry.value;
  note.textContent = "";
  saving = saving
    .then(() => write(text))
    .then(
      () => note.replaceChildren("Saved"),
      (error) => note.replaceChildren(`Could not keep that: ${error.message}`),
    );
}

function follow(run) {
  if (run.status === "running" || run.status === "cancelling") {
    reflectButton.disabled = true;
    setTimeout(() => api.status(run.id).then(follow, () => follow(run)), 300);
    return;
  }
  reflectButton.disabled = false;
  if (run.status === "completed") reflection.textContent = run.result;
  else note.textContent = `No reflection this time (${run.error ?? run.status}).`;
}

function reflect() {
  reflectButton.disabled = true;
  note.textContent = "";
  api.run("reflect", { entry: entry.value }).then(follow, (error) => follow({ error: error.message }));
}

document.querySelector("#save").onclick = save;
reflectButton.onclick = reflect;
open();
api.runs().then(
  ([latest]) => latest && follow(latest),
  (error) => note.replaceChildren(error.message),
);
