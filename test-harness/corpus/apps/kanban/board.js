const api = window.openprogramApp;
const $ = (id) => document.getElementById(id);
const LANES = ["Backlog", "Doing", "Done"];

let doc = null;
let editing = null;
let archived = null;
let snackbarTimer;
// Kept until the card is stored, so that trying again after a lost reply cannot make a twin.
let draft = null;
const inFlight = new Set();

function adopt(next) {
  if (doc && next.version <= doc.version) return;
  doc = next;
  render();
}

async function refresh() {
  try {
    adopt(await api.load());
  } catch {
    if (!doc) $("board").textContent = "The board did not load. Trying again…";
    setTimeout(refresh, 1500);
  }
}

async function commit(change) {
  for (let tries = 0; tries < 8; tries++) {
    const { version, value } = await api.load();
    const cards = change(value.cards ?? []);
    try {
      return adopt(await api.save({ ...value, cards }, version));
    } catch (error) {
      if (error.code !== "conflict") throw error;
    }
  }
  throw new Error("the board keeps changing");
}

/** Resolves with whether the change was stored. */
async function perform(key, change) {
  if (inFlight.has(key)) return false;
  inFlight.add(key);
  $("problem").textContent = "";
  try {
    await commit(change);
    return true;
  } catch (error) {
    $("problem").textContent = `That may not have been saved: ${error.message}`;
    return false;
  } finally {
    inFlight.delete(key);
  }
}

const patch = (id, fields) => (cards) => cards.map((c) => (c.id === id ? { ...c, ...fields } : c));
const insert = (card) => (cards) => (cards.some((c) => c.id === card.id) ? cards : [...cards, card]);

async function create() {
  const title = $("title").value.trim();
  if (!title) return;
  if (draft?.title !== title) draft = { id: crypto.randomUUID(), title, lane: 0 };
  if (!(await perform(draft.id, insert(draft)))) return;
  if (draft?.title === title) draft = null;
  if ($("title").value.trim() === title) $("title").value = "";
}

async function archive(card) {
  if (!(await perform(`archive ${card.id}`, (cards) => cards.filter((c) => c.id !== card.id)))) return;
  archived = card;
  $("snackbar").hidden = false;
  clearTimeout(snackbarTimer);
  snackbarTimer = setTimeout(() => {
    $("snackbar").hidden = true;
  }, 8000);
}

async function undo() {
  // The offer must outlast an undo that fails, or the card is lost.
  clearTimeout(snackbarTimer);
  if (await perform("undo", insert(archived))) $("snackbar").hidden = true;
}

function startRename(card) {
  const field = document.createElement("input");
  field.ariaLabel = "New title";
  field.value = card.title;
  field.onkeydown = async (event) => {
    const title = field.value.trim();
    const saved = event.key === "Enter" && title && (await perform("rename", patch(card.id, { title })));
    if ((saved || event.key === "Escape") && editing?.field === field) {
      editing = null;
      render();
    }
  };
  editing = { id: card.id, field };
  render();
  field.focus();
}

// Cards move under the pointer, so the second half of a double click would hit another one.
const single = (handler) => (event) => event.detail < 2 && handler();

function element(tag, text, onclick) {
  const node = document.createElement(tag);
  node.textContent = text;
  if (onclick) node.onclick = single(onclick);
  return node;
}

function cardView(card) {
  const view = element("article", "");
  view.append(editing?.id === card.id ? editing.field : element("h3", card.title));
  for (const lane of [card.lane - 1, card.lane + 1].filter((index) => LANES[index])) {
    const move = () => perform(`move ${card.id}`, patch(card.id, { lane }));
    view.append(element("button", `To ${LANES[lane]}`, move));
  }
  view.append(element("button", "Rename", () => startRename(card)));
  view.append(element("button", "Archive", () => archive(card)));
  return view;
}

function render() {
  const typing = editing && document.activeElement === editing.field;
  const lanes = LANES.map((name, lane) => {
    const cards = (doc.value.cards ?? []).filter((card) => card.lane === lane);
    const section = element("section", "");
    section.ariaLabel = name;
    section.append(element("h2", `${name} (${cards.length})`), ...cards.map(cardView));
    return section;
  });
  $("board").replaceChildren(...lanes);
  if (typing) editing.field.focus();
}

$("create").onclick = single(create);
$("title").onkeydown = (event) => {
  if (event.key === "Enter") create();
};
$("undo").onclick = single(undo);
api.on("state", refresh);
refresh();
