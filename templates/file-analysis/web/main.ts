import { action, createStore, download, find, h, operation, renderList, toCsv } from "@opkit/sdk";

/** The counts are `null` for a file that is not text. */
interface FileResult {
  path: string;
  lines: number | null;
  words: number | null;
  todos: number | null;
}

/** What backend.py gives to `context.progress`. */
interface Progress {
  path: string;
  done: number;
  total: number;
}

const ROWS_SHOWN = 100;

const store = createStore({ files: [] as FileResult[], total: null as number | null });
const analyze = operation("analyze");

function drawProgress() {
  const { busy, status, error } = analyze.get();
  const progress = analyze.get().progress as Progress | null;
  const bar = find<HTMLProgressElement>("progress");
  bar.hidden = !busy;
  bar.value = progress ? progress.done / progress.total : 0;
  find<HTMLButtonElement>("#analyze").disabled = busy;
  find("#cancel").hidden = !busy;
  find("#error").textContent =
    status === "interrupted" ? "The analysis was interrupted: its host stopped." : error;
  find("#status").textContent = busy ? `Reading ${progress?.path ?? "the project"}…` : describeSaved();
}

function describeSaved() {
  const state = store.get();
  if (!state) return "Loading…";
  const { files, total } = state;
  if (total === null) return "Nothing analyzed yet.";
  if (files.length === total) return `Analyzed ${total} ${total === 1 ? "file" : "files"}.`;
  return `Stopped after ${files.length} of ${total} files. Those are saved, and “Analyze files” carries on from there.`;
}

function fileRow({ path, lines, words, todos }: FileResult) {
  const counts = [lines, words, todos].map((count) => h("td", {}, count?.toLocaleString() ?? "–"));
  return h("tr", {}, h("td", {}, path), ...counts);
}

function exportCsv() {
  const rows = store.get()?.files.map(({ path, lines, words, todos }) => [path, lines, words, todos]) ?? [];
  return download("file-analysis.csv", toCsv([["file", "lines", "words", "todos"], ...rows]));
}

store.subscribe(({ files }) => {
  const longest = files.toSorted((a, b) => (b.lines ?? -1) - (a.lines ?? -1)).slice(0, ROWS_SHOWN);
  renderList(find("tbody"), longest, fileRow);
  find("#results").hidden = files.length === 0;
  drawProgress();
});
analyze.subscribe(drawProgress);

find("#analyze").onclick = action(() => analyze.start());
find("#cancel").onclick = action(() => analyze.cancel());
find("#export").onclick = action(exportCsv);
