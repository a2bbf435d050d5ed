import { action, createStore, find, formAction, h, renderList, run } from "@opkit/sdk";

const store = createStore({ habits: [] });

function row({ id, name, times }) {
  const tick = () => run("tick", { id }, { join: false });
  return h("li", {}, h("button", { onclick: action(tick) }, "Did it"), ` ${name}: ${times} so far`);
}

store.subscribe(({ habits }) => renderList(find("ol"), habits, row));
find("form").onsubmit = formAction(({ habit }) => run("adopt", { name: habit }), { clear: true });
