import { action, createStore, find, formAction, h, renderList } from "@opkit/sdk";

// Schema 2: each name once, with a quantity. The page never meets schema 1, since opkit runs
// `to_schema_2` on every instance before this version opens.
const store = createStore({ items: [] as { name: string; quantity: number }[] });

function add(name: string) {
  return store.update(({ items }) => {
    const listed = items.find((item) => item.name === name);
    if (listed) listed.quantity += 1;
    else items.push({ name, quantity: 1 });
  });
}

function crossOff(name: string) {
  return store.update((state) => ({ items: state.items.filter((item) => item.name !== name) }));
}

store.subscribe(({ items }) =>
  renderList(find("ul"), items, ({ name, quantity }) =>
    h(
      "li",
      {},
      h("span", {}, `${quantity} × ${name}`),
      h("button", { ariaLabel: `Remove ${name}`, onclick: action(() => crossOff(name)) }, "Remove"),
    ),
  ),
);

find("form").onsubmit = formAction<"item">(({ item }) => add(item), { clear: true });
