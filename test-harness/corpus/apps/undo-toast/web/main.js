import { action, createStore, find, formAction, h, renderList } from "@opkit/sdk";

const store = createStore({ books: [] });
let timer;
find("form").onsubmit = formAction(
  ({ title }) => {
    const b = { id: crypto.randomUUID(), title };
    return store.update((s) => {
      s.books.push(b);
    });
  },
  { clear: true },
);
async function remove(b) {
  await store.update((s) => {
    s.books = s.books.filter((x) => x.id !== b.id);
  });
  find("#bar").replaceChildren(
    `Removed “${b.title}” `,
    h(
      "button",
      {
        onclick: action(async () => {
          await store.update((s) => {
            if (!s.books.some((x) => x.id === b.id)) s.books.push(b);
          });
          find("#bar").replaceChildren();
        }),
      },
      "Undo",
    ),
  );
  clearTimeout(timer);
  timer = setTimeout(() => find("#bar").replaceChildren(), 10000);
}
store.subscribe((s) =>
  renderList(find("ul"), s.books, (b) =>
    h("li", {}, `${b.title} `, h("button", { onclick: action(() => remove(b)) }, "Delete")),
  ),
);
