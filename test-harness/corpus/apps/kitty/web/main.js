import { action, createStore, find, formAction, h, operation, renderList, run } from "@opkit/sdk";

const store = createStore({ expenses: [], payments: [], owed: 0 });
const settle = operation("settle");
let draftId = Math.random().toString(36).slice(2);

const remove = (id) =>
  store.update((s) => {
    const e = s.expenses.find((x) => x.id === id);
    if (!e) return;
    s.expenses = s.expenses.filter((x) => x !== e);
    s.owed -= e.amount;
  });
store.subscribe((s) => {
  renderList(find("#expenses"), s.expenses, (e) =>
    h("li", {}, `${e.what}: €${e.amount} `, h("button", { onclick: action(() => remove(e.id)) }, "Remove")),
  );
  find("#owed").textContent = `Owed: €${s.owed}`;
  find("#payments").replaceChildren(...s.payments.map((p) => h("li", {}, `${p.payer} paid €${p.amount}`)));
});
settle.subscribe((op) => {
  find("#settle").disabled = op.busy;
  find("#ask").hidden = !op.question;
  find("#question").textContent = op.question ?? "";
  find("#problem").textContent = op.error ?? "";
});
find("#form").onsubmit = formAction(
  async ({ what, amount }) => {
    await run("spend", { id: draftId, what, amount: Number(amount) });
    draftId = Math.random().toString(36).slice(2);
  },
  { clear: true },
);
find("#settle").onclick = () => settle.start({});
find("#ask").onsubmit = formAction(({ payer }) => settle.answer(payer), { clear: true });
find("#cancel").onclick = action(() => settle.cancel());
