import { action, createStore, find, formAction, h } from "@opkit/sdk";

const store = createStore({ current: null, days: {} });
const today = () => new Date().toISOString().slice(0, 10);
const clock = (s) => `${Math.floor(s / 60)}:${String(s % 60).padStart(2, "0")}`;
const since = (start) => Math.max(0, Math.round((Date.now() - start) / 1000));
function draw() {
  const s = store.get();
  if (!s) return;
  find("form").hidden = !!s.current;
  find("#running").hidden = !s.current;
  if (s.current) {
    find("#what").textContent = `Working on ${s.current.task}`;
    find("output").textContent = clock(since(s.current.start));
  }
  const entries = s.days[today()] ?? [];
  find("ul").replaceChildren(...entries.map((e) => h("li", {}, `${e.task} took ${clock(e.seconds)}`)));
  find("#total").textContent = `Total ${clock(entries.reduce((n, e) => n + e.seconds, 0))}`;
}
store.subscribe(draw);
setInterval(draw, 1000);
find("form").onsubmit = formAction(
  ({ task }) => {
    const start = Date.now();
    return store.update((s) => {
      if (s.current) throw new Error(`${s.current.task} is already running. Stop it first.`);
      s.current = { task, start };
    });
  },
  { clear: true },
);
find("#stop").onclick = action(() => {
  const running = store.get().current;
  return store.update((s) => {
    if (!running || s.current?.start !== running.start) return;
    s.days[today()] ??= [];
    s.days[today()].push({ task: running.task, seconds: since(running.start) });
    s.current = null;
  });
});
