import { action, app, find, formAction, h, messageOf, renderList, showError } from "@opkit/sdk";
import { joinConversation } from "./conversation";
import { dependentsOf, drawGraph } from "./graph";
import { addPackage, decide, type Package, removePackage, type State, store } from "./store";

const DOWNLOADS = "https://api.npmjs.org/downloads/point/last-week/";

const select = (selected: string) => store.update((state) => ({ ...state, selected }));

function drawSelection({ packages, selected }: State) {
  const dependents = dependentsOf(selected, packages);
  if (find("#name").textContent !== selected) find("#downloads").textContent = "";
  find("#selection").hidden = !selected;
  find("#name").textContent = selected;
  find("#dependents").textContent =
    dependents.length > 0 ? `Needed by ${dependents.join(", ")}.` : "Nothing needs it.";
  find("#remove").onclick = action(() => removePackage(selected));
  find("#look-up").onclick = () => lookUp(selected);
}

function drawProposal({ packages, proposal }: State) {
  find("#proposal").hidden = !proposal;
  if (!proposal) return;
  find("#summary").textContent = proposal.value.summary;
  renderList(find("#changes"), differences(packages, proposal.value.packages), (change) =>
    h("li", {}, change),
  );
  find("#accept").onclick = action(() => decide(proposal.turnId, true));
  find("#reject").onclick = action(() => decide(proposal.turnId, false));
}

/** Worked out here rather than taken from the model, so that the user sees all that Accept would do. */
function differences(before: Package[], after: Package[]) {
  const needsIn = (packages: Package[], name: string) =>
    packages.findLast((item) => item.name === name)?.needs;
  return [...new Set([...before, ...after].map((item) => item.name))].flatMap((name) => {
    const [old, next] = [needsIn(before, name), needsIn(after, name)];
    if (!next) return `Removes ${name}`;
    if (old?.join() === next.join()) return [];
    return `${old ? "Changes" : "Adds"} ${name}, which then needs ${next.join(", ") || "nothing"}`;
  });
}

async function lookUp(name: string) {
  const show = (text: string) => name === store.get()?.selected && find("#downloads").replaceChildren(text);
  try {
    // The first call waits while the host asks the user, who may refuse.
    const { status, body } = await app.net.fetch(
      DOWNLOADS + name.split("/").map(encodeURIComponent).join("/"),
    );
    if (status !== 200) throw new Error(`npm answered with status ${status}.`);
    show(`${Number(JSON.parse(body).downloads).toLocaleString("en")} downloads last week.`);
  } catch (error) {
    show(`Could not look it up: ${messageOf(error)}`);
  }
}

store.subscribe((state) => {
  drawGraph(state.packages, state.selected, select);
  drawSelection(state);
  drawProposal(state);
});

find("form").onsubmit = formAction<"name">(({ name }) => addPackage(name.trim(), store.get()?.selected), {
  clear: true,
});

// Inside a chat client there is no text box to claim: its own agent reads the stored selection.
joinConversation().catch((error) => error.code === "not-available" || showError(error));
