// Starts a page in development, and keeps it in step with the server's revisions.
// biome-ignore-all lint/correctness/noUnusedVariables: the runtime's files are joined into one scope

/** The page around the frame does it, since a frame that reloads itself loses its port. */
const askForReload = () => parent.postMessage({ opkit: "reload" }, "*");

/** @param {HotUpdate} update */
function replaceSheets({ sheets, order }) {
  /** @type {HTMLElement[]} */
  const elements = [...document.querySelectorAll("style")].filter(({ dataset }) => dataset.opkitSheet);
  const imported = elements.filter(({ dataset }) => "opkitImported" in dataset);
  const isSameOrder = imported.map(({ dataset }) => dataset.opkitSheet).join("\n") === order.join("\n");
  if (!isSameOrder) {
    const byId = new Map(imported.map((element) => [element.dataset.opkitSheet, element]));
    const wanted = order.map((id) => byId.get(id) ?? createSheet(id));
    for (const element of imported) element.remove();
    document.head.append(...wanted);
    elements.push(...wanted);
  }
  for (const element of elements) {
    const css = sheets[element.dataset.opkitSheet ?? ""];
    if (css !== undefined) element.textContent = css;
  }
}

/** @param {string} id */
function createSheet(id) {
  const element = document.createElement("style");
  Object.assign(element.dataset, { opkitSheet: id, opkitImported: "" });
  return element;
}

/** The sandbox allows no `eval`, but it does allow inline scripts. @param {HotUpdate} update */
function readDefinitions({ script, url }) {
  /** @type {Definitions | undefined} */
  let definitions;
  const element = Object.assign(document.createElement("script"), {
    text: `${script}//# sourceURL=${new URL(url, document.baseURI)}`,
    receive(/** @type {Definitions} */ received) {
      definitions = received;
    },
  });
  document.head.appendChild(element).remove();
  return definitions;
}

/**
 * @param {{ revision: number, entries: string[], packages: string[] }} settings
 * @param {(() => Namespace)[]} loaders one for each package
 * @param {Definitions} definitions
 */
function start({ revision, entries, packages }, loaders, definitions) {
  const bridge = window.openprogramApp;
  watchReact();
  entryIds.push(...entries);
  for (const [index, id] of packages.entries()) recordOf(id).load = loaders[index];
  define(definitions);

  let hasStarted = false;
  let turn = evaluate(entries.map(recordOf)).then(() => {
    hasStarted = true;
  }, reportError);

  /** @param {HotUpdate} update */
  async function apply(update) {
    if (update.revision <= revision) return;
    const isNext = update.revision === revision + 1;
    revision = update.revision;
    const changes = hasStarted && isNext ? readDefinitions(update) : undefined;
    if (changes) replaceSheets(update);
    if (!changes || !(await replaceModules(changes))) askForReload();
  }

  bridge.on("dev", (message) => {
    if (message.event !== "update") return;
    // A page that is stuck while starting would never get to its turn.
    if (hasStarted) turn = turn.then(() => apply(message)).catch(reportError);
    else if (message.revision > revision) askForReload();
  });

  // Updates that were sent before this page listened, or while the host was away, are lost.
  async function catchUp() {
    const newest = await (await fetch("assets/revision.json")).json();
    if (hasStarted) await turn;
    if (newest > revision) askForReload();
  }
  const tryToCatchUp = () => catchUp().catch(() => {});
  bridge.ready.then(tryToCatchUp, () => {});
  bridge.on("connection", ({ connected }) => connected && tryToCatchUp());
}
