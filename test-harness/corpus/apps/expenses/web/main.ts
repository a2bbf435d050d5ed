import { action, confirm, createStore, download, find, formAction, h, run, toCsv } from "@opkit/sdk";

type Expense = { id: string; what: string; amount: number; category: string };

const store = createStore({ expenses: [] as Expense[], currency: "EUR" });
const currency = find<HTMLSelectElement>("select");

async function remove({ id, what }: Expense) {
  if (!(await confirm(`Delete ${what}?`, { ok: "Yes, delete" }))) return;
  await store.update((state) => {
    state.expenses = state.expenses.filter((expense) => expense.id !== id);
  });
}

store.subscribe((state) => {
  currency.value = state.currency;
  const rows = state.expenses.map((expense) =>
    h(
      "tr",
      {},
      h("td", {}, expense.what),
      h("td", {}, expense.category),
      h("td", {}, `${expense.amount.toFixed(2)} ${state.currency}`),
      h("td", {}, h("button", { onclick: action(() => remove(expense)) }, "Delete")),
    ),
  );
  find("tbody").replaceChildren(...rows);
});

const record = ({ what, amount }: Record<string, string>) => run("record", { what, amount: Number(amount) });
find("#expense").onsubmit = formAction(record, { clear: true });

currency.onchange = action(() => {
  const chosen = currency.value;
  return store.update((state) => ({ ...state, currency: chosen }));
});

find("#export").onclick = action(() => {
  const rows = store.get()?.expenses.map(({ what, amount }) => [what, amount]);
  return download("expenses.csv", toCsv(rows ?? []));
});

const tabs = [...document.querySelectorAll<HTMLElement>("[role=tab]")];
for (const tab of tabs) {
  tab.onclick = () => {
    for (const other of tabs) {
      other.ariaSelected = String(other === tab);
      find(`#${other.getAttribute("aria-controls")}`).hidden = other !== tab;
    }
  };
}
