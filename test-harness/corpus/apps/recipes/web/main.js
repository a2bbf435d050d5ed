import { action, createStore, find, formAction, h, renderList, run } from "@opkit/sdk";

const store = createStore({ recipes: [] });
const edit = (id, fn) =>
  store.update((s) => {
    const r = s.recipes.find((x) => x.id === id);
    if (r) fn(r);
  });

function card(r) {
  const rating = h(
    "select",
    { "aria-label": "Rating" },
    ...["Unrated", "Fine", "Great"].map((n, i) => h("option", { value: String(i) }, n)),
  );
  rating.value = String(r.stars);
  rating.onchange = action(() => {
    const stars = Number(rating.value);
    return edit(r.id, (x) => {
      x.stars = stars;
    });
  });
  return h(
    "li",
    {},
    h("h2", {}, r.title),
    h("p", {}, `${r.minutes} min: ${r.ingredients.join(", ")}`),
    h("p", {}, r.tip),
    h("p", {}, r.drink),
    rating,
    h(
      "button",
      {
        "aria-pressed": String(r.favourite),
        onclick: action(() =>
          edit(r.id, (x) => {
            x.favourite = !r.favourite;
          }),
        ),
      },
      r.favourite ? "★ Favourite" : "☆ Favourite",
    ),
    h("button", { onclick: action(() => run("pair", { id: r.id })) }, "Suggest a drink"),
    h(
      "button",
      {
        onclick: action(() =>
          store.update((s) => {
            s.recipes = s.recipes.filter((x) => x.id !== r.id);
          }),
        ),
      },
      "Delete",
    ),
  );
}
store.subscribe((s) => renderList(find("#list"), s.recipes, card));
find("#form").onsubmit = formAction(({ text }) => run("extract", { text }), { clear: true });
