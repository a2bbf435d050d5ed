import { action, createStore, find, formAction, h } from "@opkit/sdk";

const store = createStore({ days: {} });
const PROMPTS = ["What surprised you?", "Who helped you?", "What did you learn?", "What would you repeat?"];
const iso = (d) => d.toLocaleDateString("sv"),
  shift = (s, n) => {
    const d = new Date(`${s}T12:00`);
    d.setDate(d.getDate() + n);
    return iso(d);
  };
let day = iso(new Date());
const show = (d) => {
  day = d || day;
  draw();
};
find("#prompt").textContent = PROMPTS[Math.floor(Math.random() * PROMPTS.length)];
find("#prev").onclick = () => show(shift(day, -1));
find("#next").onclick = () => show(shift(day, 1));
find("#day").onchange = (e) => show(e.target.value);
const ago = (t) => {
  const s = Math.round((Date.now() - t) / 1000);
  return s < 5 ? "just now" : s < 60 ? `${s} s ago` : `${Math.round(s / 60)} min ago`;
};
function draw() {
  find("#day").value = day;
  const s = store.get();
  if (!s) return;
  const d = day;
  find("ul").replaceChildren(
    ...(s.days[d] ?? []).map((e) =>
      h(
        "li",
        {},
        `${e.text} (${e.mood}) `,
        h("small", { "data-at": e.at }, ago(e.at)),
        " ",
        h(
          "button",
          {
            onclick: action(() =>
              store.update((t) => {
                t.days[d] = (t.days[d] ?? []).filter((x) => x.at !== e.at);
                if (!t.days[d].length) delete t.days[d];
              }),
            ),
          },
          "Erase",
        ),
      ),
    ),
  );
  find("#sum").textContent = `${Object.keys(s.days).length} days written`;
}
setInterval(() => {
  for (const el of document.querySelectorAll("[data-at]")) el.textContent = ago(+el.dataset.at);
}, 1000);
find("form").onsubmit = formAction(
  ({ text, mood }) => {
    const d = day,
      e = { text, mood, at: Date.now(), prompt: find("#prompt").textContent };
    return store.update((s) => {
      s.days[d] = [...(s.days[d] ?? []), e];
    });
  },
  { clear: true },
);
store.subscribe(draw);
draw();
