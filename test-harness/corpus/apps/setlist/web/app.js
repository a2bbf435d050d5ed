import { action, createStore, download, find, formAction, h, toCsv } from "@opkit/sdk";

const store = createStore({ order: [], songs: {} });
const move = (id, by) =>
  action(() =>
    store.update(({ order }) => {
      const from = order.indexOf(id);
      const to = from + by;
      if (from >= 0 && to >= 0 && to < order.length) [order[from], order[to]] = [order[to], order[from]];
    }),
  );
const remove = (id) =>
  action(() =>
    store.update((s) => {
      s.order = s.order.filter((x) => x !== id);
      delete s.songs[id];
    }),
  );
store.subscribe(({ order, songs }) => {
  find("ol").replaceChildren(
    ...order.map((id, i) =>
      h(
        "li",
        {},
        `${i + 1}. ${songs[id].title} `,
        h("i", {}, songs[id].tags.map((t) => `#${t}`).join(" ")),
        h("button", { disabled: i === 0, onclick: move(id, -1) }, "Up"),
        h("button", { disabled: i === order.length - 1, onclick: move(id, 1) }, "Down"),
        h("button", { onclick: remove(id) }, "Remove"),
      ),
    ),
  );
  const all = new Set(Object.values(songs).flatMap((s) => s.tags));
  find("#tags").textContent = `${all.size} distinct tags`;
});
find("form").onsubmit = formAction(
  ({ song, tags }) => {
    const id = `s${Date.now()}-${Math.floor(Math.random() * 1e6)}`;
    const unique = [
      ...new Set(
        tags
          .split(",")
          .map((t) => t.trim().toLowerCase().replace(/\s+/g, "-"))
          .filter(Boolean),
      ),
    ];
    return store.update((s) => {
      s.songs[id] = { title: song.trim(), tags: unique };
      s.order.push(id);
    });
  },
  { clear: true },
);
find("#shuffle").onclick = action(() =>
  store.update(({ order }) => {
    for (let i = order.length - 1; i > 0; i--) {
      const j = Math.floor(Math.random() * (i + 1));
      [order[i], order[j]] = [order[j], order[i]];
    }
  }),
);
find("#export").onclick = action(async () => {
  const { order, songs } = await store.loaded();
  await download("setlist.csv", toCsv(order.map((id) => [songs[id].title, songs[id].tags.join(" ")])));
});
