import { action, find, formAction, h, operation, renderList, run, showError } from "@opkit/sdk";

interface Entry {
  path: string;
  title: string;
  reason: string;
}

const recording = operation("record");
let newest = 0;

async function refresh() {
  const mine = ++newest;
  const entries = (await run("list", {}, { join: false })) as unknown as Entry[];
  if (mine === newest) renderList(find("#records"), entries, entryView);
}

function entryView({ path, title, reason }: Entry) {
  return h("details", {}, h("summary", {}, title), h("p", {}, reason), h("code", {}, path));
}

recording.subscribe(({ busy, status, question, result, error }) => {
  find<HTMLButtonElement>("#record").disabled = busy;
  find("#question").hidden = !question;
  find("#question-text").textContent = question ?? "";

  let outcome = "";
  if (error) outcome = `Not recorded: ${error}`;
  else if (busy && !question) outcome = "Writing…";
  else if (result) outcome = `${result.written ? "Wrote" : "Kept"} ${result.path}`;
  find("#outcome").textContent = outcome;

  if (status === "completed") refresh().catch(showError);
});

find("form").onsubmit = formAction<"title" | "reason">((fields) => recording.start(fields), { clear: true });
find("#replace").onclick = action(() => recording.answer(true));
find("#keep").onclick = action(() => recording.answer(false));
find("#refresh").onclick = action(refresh);
refresh().catch(showError);
