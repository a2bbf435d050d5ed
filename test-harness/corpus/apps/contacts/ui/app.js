const app = window.openprogramApp;
const el = Object.fromEntries([...document.querySelectorAll("[id]")].map((node) => [node.id, node]));
const FIELDS = ["name", "company", "email"];
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const escapeHtml = (text) => text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

let stored = { version: -1, value: {} };
/** The run whose result is under review. Its id becomes the contact's, so each is added once. */
let reviewing = null;

function banner(message) {
  el.banner.textContent = message;
  el.banner.hidden = !message;
}

function take(doc) {
  if (doc.version > stored.version) stored = doc;
  renderPeople();
}

function renderPeople() {
  const query = el.search.value.toLowerCase();
  const rows = Object.entries(stored.value.people ?? {})
    .map(([id, person]) => [
      id,
      FIELDS.map((field) => person[field])
        .filter(Boolean)
        .join(" · "),
    ])
    .filter(([, line]) => line.toLowerCase().includes(query))
    .sort((a, b) => a[1].localeCompare(b[1]))
    .map(([id, line]) => `<li>${escapeHtml(line)} <button data-id="${id}">Remove</button></li>`);
  el.people.innerHTML = rows.join("") || "<li>Nobody here.</li>";
}

async function mutate(edit) {
  for (;;) {
    const { version, value } = await app.load();
    const next = { people: {}, ...value };
    edit(next);
    try {
      return take(await app.save(next, version));
    } catch (error) {
      if (!/state changed/.test(error.message)) throw error;
    }
  }
}

/** Disables the button while `work` runs, and shows why it failed. */
async function withButton(button, work) {
  button.disabled = true;
  banner("");
  try {
    await work();
  } catch (error) {
    banner(`Something went wrong: ${error.message}`);
  } finally {
    button.disabled = false;
  }
}

async function follow(started) {
  let run = started;
  while (run.status === "running" || run.status === "cancelling") {
    await sleep(250);
    run = await app.status(run.id);
  }
  if (run.status !== "completed") throw new Error(run.error ?? `the extraction was ${run.status}`);
  reviewing = run;
  for (const field of FIELDS) el[field].value = run.result[field];
  el.review.hidden = false;
}

el.extract.addEventListener("click", () => {
  const signature = el.signature.value.trim();
  if (!signature) return banner("Paste a signature first.");
  withButton(el.extract, async () => follow(await app.run("extract", { signature })));
});

el.accept.addEventListener("click", () => {
  const run = reviewing;
  const person = Object.fromEntries(FIELDS.map((field) => [field, el[field].value.trim()]));
  if (!person.name) return banner("A contact needs a name.");
  withButton(el.accept, async () => {
    await mutate((state) => {
      state.people[run.id] = person;
      state.reviewed = run.id;
    });
    if (reviewing === run) el.review.hidden = true;
    if (el.signature.value.trim() === run.input.signature) el.signature.value = "";
  });
});

el.people.addEventListener("click", ({ target, detail }) => {
  const { id } = target.dataset;
  if (id && detail <= 1) withButton(target, () => mutate((state) => delete state.people[id]));
});
el.search.addEventListener("input", renderPeople);

app.on("state", () => app.load().then(take, (error) => banner(error.message)));

// An extraction that was under way, or never reviewed, is picked up again.
withButton(el.extract, async () => {
  take(await app.load());
  const [last] = await app.runs();
  if (!last || last.id === stored.value.reviewed || last.id in (stored.value.people ?? {})) return;
  el.signature.value ||= last.input.signature;
  await follow(last);
});
