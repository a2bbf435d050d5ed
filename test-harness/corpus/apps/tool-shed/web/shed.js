import { action, bridge, confirm, find, formAction, h, prompt, renderList, run, showError } from "@opkit/sdk";

// Python owns the data: the page never loads or saves, and asks for one page at a time.
let view = { number: 1, sort: "name" };
let asked = 0;

async function show(changes = {}) {
  const ticket = ++asked;
  view = { ...view, ...changes };
  const { rows, number, pages } = await run("page", view, { join: false });
  if (ticket !== asked) return;
  view.number = number;
  renderList(find("tbody"), rows, row);
  find("#position").textContent = `Page ${number} of ${pages}`;
  find("#previous").disabled = number === 1;
  find("#next").disabled = number === pages;
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.parentElement.ariaSort = button.dataset.sort === view.sort ? "ascending" : null;
  }
}

function row({ id, name, deposit, loan }) {
  const lend = async () => {
    const borrower = (await prompt(`Who borrows ${name}?`, "", { ok: "Lend it" }))?.trim();
    if (borrower) await run("lend", { id, borrower });
  };
  const takeBack = () => run("lend", { id, borrower: null });
  const retire = async () => {
    if (await confirm(`Retire ${name} for good?`, { ok: "Yes, retire" })) await run("retire", { id });
  };
  return h(
    "tr",
    {},
    h("td", {}, name),
    h("td", {}, `€${deposit.toFixed(2)}`),
    h("td", {}, loan ? `With ${loan.to} until ${loan.due}` : "On the shelf"),
    h(
      "td",
      {},
      h("button", { onclick: action(loan ? takeBack : lend) }, loan ? "Take back" : "Lend"),
      h("button", { onclick: action(retire) }, "Retire"),
    ),
  );
}

const register = ({ name, deposit }) => run("register", { name: name.trim(), deposit: Number(deposit) });
find("form").onsubmit = formAction(register, { clear: true });
find("#previous").onclick = action(() => show({ number: Math.max(1, view.number - 1) }));
find("#next").onclick = action(() => show({ number: view.number + 1 }));
for (const button of document.querySelectorAll("[data-sort]")) {
  button.onclick = action(() => show({ sort: button.dataset.sort, number: 1 }));
}

const reload = () => show().catch(showError);
bridge.on("state", reload);
bridge.on("connection", ({ connected }) => connected && reload());
reload();
