// Replaces changed modules in the running page, from each change up to the nearest module that
// accepts it: one that says so through `import.meta.hot`, or one that exports only React components.
// biome-ignore-all lint/correctness/noUnusedVariables: the runtime's files are joined into one scope

/** The ids of the page's module scripts. @type {string[]} */
const entryIds = [];

/**
 * @param {ModuleRecord} record
 * @returns {HotContext}
 */
function hotContext(record) {
  /** @param {string} specifier */
  const idOf = (specifier) => record.dependencies.find(([, named]) => named === specifier)?.[0] ?? specifier;
  return {
    data: record.data,
    accept(dependencies, callback) {
      if (Array.isArray(dependencies)) {
        const ids = dependencies.map(idOf);
        record.acceptances.push({
          ids,
          notify: (updated) =>
            callback?.(ids.map((id) => (updated.has(id) ? recordOf(id).namespace : undefined))),
        });
      } else {
        const id = typeof dependencies === "string" ? idOf(dependencies) : record.id;
        const listener = typeof dependencies === "function" ? dependencies : callback;
        record.acceptances.push({ ids: [id], notify: () => listener?.(recordOf(id).namespace) });
      }
    },
    dispose: (callback) => record.disposers.push(callback),
    // A module that nothing imports any more stays loaded until the next reload.
    prune() {},
    invalidate() {
      record.invalidated = true;
    },
  };
}

/**
 * @param {ModuleRecord} record
 * @param {string} id
 */
const accepts = (record, id) => record.acceptances.some(({ ids }) => ids.includes(id));

/**
 * An entry also mounts the app, which must not happen twice. Without React, a function that is named
 * like a component is just a function, and nothing would draw it again.
 * @param {ModuleRecord} record
 */
const mayRefresh = (record) =>
  renderers.size > 0 &&
  record.hasComponents &&
  !entryIds.includes(record.id) &&
  Object.keys(record.namespace).length > 0;

/** For each module, those that have started and import it. */
function findImporters() {
  /** @type {Map<string, ModuleRecord[]>} */
  const importers = new Map();
  for (const record of modules.values()) {
    for (const [id] of record.steps ? record.dependencies : []) {
      const known = importers.get(id);
      if (known) known.push(record);
      else importers.set(id, [record]);
    }
  }
  return importers;
}

/**
 * The modules that must run again, or `null` if the change reaches the page itself.
 * @param {ModuleRecord[]} changed
 * @param {ModuleRecord[]} passedOn have run again, and turned out not to accept that
 */
function findOutdated(changed, passedOn) {
  const outdated = new Set(changed);
  /** @type {Map<string, ModuleRecord[]> | undefined} */
  let importers;
  const pending = [...changed, ...passedOn];
  for (const record of pending) {
    if (!passedOn.includes(record) && (accepts(record, record.id) || mayRefresh(record))) continue;
    if (entryIds.includes(record.id)) return null;
    importers ??= findImporters();
    for (const importer of importers.get(record.id) ?? []) {
      if (accepts(importer, record.id) || outdated.has(importer)) continue;
      outdated.add(importer);
      pending.push(importer);
    }
  }
  return [...outdated];
}

/**
 * Whether everything that importers took from the module is a component, or has stayed the same.
 * @param {Map<string, unknown>} before
 * @param {Map<string, unknown>} after
 */
function isInvisibleToImporters(before, after) {
  const isSafe = (/** @type {[string, unknown]} */ [name, value]) =>
    before.has(name) && (isRefreshable(value) || Object.is(before.get(name), value));
  return before.size === after.size && [...after].every(isSafe);
}

/**
 * Runs modules again, and returns those among them whose importers must follow.
 * @param {ModuleRecord[]} outdated
 */
async function runAgain(outdated) {
  const updated = new Set(outdated.map(({ id }) => id));
  const listeners = [...modules.values()].flatMap((record) =>
    record.acceptances.filter(({ ids }) =>
      ids.some((id) => updated.has(id) && (id === record.id || !updated.has(record.id))),
    ),
  );
  const refreshing = outdated.filter((record) => mayRefresh(record) && !accepts(record, record.id));
  for (const record of refreshing) {
    if (record.outcome === true) lastGoodExports.set(record, readExports(record));
  }
  const acceptances = outdated.map((record) => record.acceptances);
  for (const record of outdated) {
    for (const dispose of record.disposers.splice(0)) dispose(record.data);
    Object.assign(record, { steps: undefined, outcome: undefined, acceptances: [], invalidated: false });
  }
  try {
    await evaluate(outdated);
  } catch (error) {
    // The next save must be accepted where this one would have been, and run what this one did not.
    for (const [index, record] of outdated.entries()) record.acceptances = acceptances[index] ?? [];
    unfinished.push(...outdated);
    throw error;
  }
  for (const { notify } of listeners) notify(updated);
  /** @param {ModuleRecord} record */
  const showsThrough = (record) =>
    refreshing.includes(record) &&
    !isInvisibleToImporters(lastGoodExports.get(record) ?? new Map(), readExports(record));
  return outdated.filter((record) => record.invalidated || showsThrough(record));
}

/** @type {WeakMap<ModuleRecord, Map<string, unknown>>} */
const lastGoodExports = new WeakMap();
/** The modules of an update that threw. @type {ModuleRecord[]} */
const unfinished = [];

/**
 * Resolves with whether the page is up to date; if not, it must be reloaded.
 * @param {Definitions} definitions
 */
async function replaceModules(definitions) {
  const started = Object.keys(definitions)
    .map(recordOf)
    .filter((record) => record.steps);
  const changed = [...new Set([...started, ...unfinished.splice(0)])];
  let outdated = findOutdated(changed, []);
  define(definitions);
  const done = new Set();
  while (outdated?.length) {
    const passedOn = await runAgain(outdated);
    // In a cycle that nothing accepts, the change would go round for ever.
    if (passedOn.some((record) => done.has(record))) return false;
    for (const record of passedOn) done.add(record);
    outdated = findOutdated([], passedOn);
  }
  if (outdated) refreshComponents();
  return outdated !== null;
}
