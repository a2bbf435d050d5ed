import { action, find, h, operation, renderList, showError } from "@opkit/sdk";
import { openPaper, shownPaper } from "./paper";
import { store } from "./store";

const listing = operation("list_papers");
let papers: string[] = [];

listing.subscribe(({ result, error }) => {
  papers = result ?? papers;
  find("#papers-error").textContent = error;
  find("#no-papers").textContent = result?.length === 0 ? "This project has no .md, .txt or .tex files." : "";
  drawPapers();
});

function drawPapers() {
  const items = papers.map((path) => ({ path, current: path === shownPaper() }));
  renderList(find("#papers"), items, ({ path, current }) =>
    h(
      "li",
      {},
      h(
        "button",
        { className: "quiet", ariaCurrent: `${current}`, onclick: action(() => choose(path)) },
        path,
      ),
    ),
  );
}

function open(path: string) {
  const read = openPaper(path);
  drawPapers();
  return read;
}

function choose(path: string) {
  const remembered = store.update((state) => {
    state.lastOpened = path;
  });
  return Promise.all([open(path), remembered]);
}

// A new view carries on where the last one stopped. After that, each view keeps to its own paper.
store.subscribe(({ lastOpened }) => {
  if (lastOpened && !shownPaper()) open(lastOpened).catch(showError);
});

find("#refresh").onclick = action(() => listing.start());
void listing.start();
