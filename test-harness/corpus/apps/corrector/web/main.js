const api = window.openprogramApp;
const $ = (id) => document.getElementById(id);
const esc = (s) => String(s).replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`);
const uid = () => Math.random().toString(36).slice(2, 12);
const sleep = (ms) => new Promise((r) => setTimeout(r, ms));
const say = (text) => {
  $("error").textContent = text;
};
let doc = null,
  busy = false,
  current = null,
  draft = null;
async function follow(run) {
  while (run.status === "running" || run.status === "cancelling") {
    await sleep(250);
    try {
      run = await api.status(run.id);
    } catch (e) {
      if (e.code !== "disconnected") throw e;
    }
  }
  if (run.status !== "completed") throw new Error(run.error || `The run was ${run.status}.`);
  return run.result;
}
async function refresh() {
  const next = await api.load();
  if (!doc || next.version >= doc.version) doc = next;
  draw();
}
const markdown = (s) =>
  esc(s)
    .replace(/\*\*(.+?)\*\*/g, "<b>$1</b>")
    .replace(/`(.+?)`/g, "<code>$1</code>");
function draw() {
  $("turns").innerHTML = (doc.value.turns ?? [])
    .map(
      (t) =>
        `<li><q>${esc(t.text)}</q><p>${markdown(t.reply)}</p><button data-id="${esc(t.id)}">Delete</button></li>`,
    )
    .join("");
}
function setBusy(on) {
  busy = on;
  $("send").disabled = on;
  $("stop").hidden = $("working").hidden = !on;
}
async function watch(starting, text) {
  setBusy(true);
  say("");
  try {
    current = await starting;
    await follow(current);
    draft = null;
    if ($("text").value.trim() === text) $("text").value = "";
    await refresh();
  } catch (e) {
    say(`No correction: ${e.message}`);
  } finally {
    current = null;
    setBusy(false);
  }
}
function send() {
  const text = $("text").value.trim(),
    language = $("language").value;
  if (busy || !text) return;
  if (draft?.text !== text || draft.language !== language) draft = { id: uid(), text, language };
  watch(api.run("correct", draft), text);
}
$("send").onclick = send;
$("text").onkeydown = (e) => {
  if (e.key === "Enter") send();
};
$("stop").onclick = () => current && api.cancel(current.id).catch((e) => say(e.message));
$("turns").onclick = async (e) => {
  const id = e.target.dataset.id;
  if (!id || e.detail > 1) return;
  try {
    await follow(await api.run("forget", { id }));
    await refresh();
    say("");
  } catch (err) {
    say(err.message);
  }
};
api.on("state", () => refresh().catch(() => {}));
(async function start() {
  try {
    await refresh();
    const last = (await api.runs()).find((r) => r.operation === "correct");
    if (busy) return;
    say("");
    if (last && last.status !== "completed" && !(doc.value.turns ?? []).some((t) => t.id === last.input.id)) {
      draft = last.input;
      if (!$("text").value) {
        $("text").value = draft.text;
        $("language").value = draft.language;
      }
      watch(last, draft.text);
    }
  } catch {
    say("Could not load; trying again.");
    setTimeout(start, 1000);
  }
})();
