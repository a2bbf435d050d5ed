const app = window.openprogramApp,
  $ = (id) => document.getElementById(id);
let doc = { version: -1, value: {} };
function take(d) {
  if (d.version >= doc.version) {
    doc = d;
    render();
  }
}
async function refresh() {
  try {
    take(await app.load());
    $("net").textContent = "";
  } catch {
    $("net").textContent = "Could not load. Trying again…";
    setTimeout(refresh, 1500);
  }
}
async function mutate(fn) {
  for (;;) {
    const d = await app.load();
    fn(d.value);
    try {
      return take(await app.save(d.value, d.version));
    } catch (e) {
      if (e.code !== "conflict") throw e;
    }
  }
}
app.on("state", refresh);

let first = true,
  busy = false;
function render() {
  const v = doc.value;
  if (first) {
    first = false;
    $("name").value = v.name ?? "";
    $("digest").checked = !!v.digest;
    for (const id of ["name", "token", "digest", "save"]) $(id).disabled = false;
  }
  $("summary").textContent = v.token ? `Token ends in ${v.token.slice(-4)}` : "No token";
}
$("save").onclick = async () => {
  if (busy) return;
  busy = true;
  $("error").textContent = "";
  const name = $("name").value,
    token = $("token").value,
    digest = $("digest").checked;
  try {
    await mutate((v) => {
      Object.assign(v, { name, digest }, token && { token });
    });
    if ($("token").value === token) $("token").value = "";
  } catch (e) {
    $("error").textContent = e.message;
  }
  busy = false;
};
refresh();
