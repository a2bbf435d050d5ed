import { action, createStore, find, h, operation } from "@opkit/sdk";

const store = createStore({ debates: {} });
const job = operation("debate");
const card = ([motion, d]) =>
  h("section", {}, h("h2", {}, motion), h("p", {}, d.pro), h("p", {}, d.con), h("p", {}, d.verdict));
store.subscribe((s) => find("#list").replaceChildren(...Object.entries(s.debates).map(card)));
job.subscribe((s) => {
  find("#go").disabled = s.busy;
  find("#stop").hidden = !s.busy;
  find("#status").textContent = s.busy ? (s.progress ?? "Starting") : "";
  find("#err").textContent = s.error ?? "";
});
find("#go").onclick = () => {
  const motion = find("#motion").value.trim();
  if (motion) job.start({ motion });
};
find("#stop").onclick = action(() => job.cancel());
