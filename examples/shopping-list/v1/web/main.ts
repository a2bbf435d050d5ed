import { createStore, find, formAction, h, renderList } from "@opkit/sdk";

// Schema 1: a line of text for each thing to buy. Two cartons of milk are two lines.
const store = createStore({ items: [] as string[] });

store.subscribe(({ items }) => renderList(find("ul"), items, (item) => h("li", {}, item)));

find("form").onsubmit = formAction<"item">(({ item }) => store.update((state) => state.items.push(item)), {
  clear: true,
});
