// Runs the page's modules as a browser would, in a form in which they can be run again.
// biome-ignore-all lint/correctness/noUnusedVariables: the runtime's files are joined into one scope

/** @type {Map<string, ModuleRecord>} */
const modules = new Map();

/** @param {string} id */
function recordOf(id) {
  let record = modules.get(id);
  if (!record) {
    const namespace = Object.create(null, { [Symbol.toStringTag]: { value: "Module" } });
    record = {
      id,
      namespace,
      dependencies: [],
      sources: [],
      acceptances: [],
      disposers: [],
      data: {},
      hasComponents: false,
      invalidated: false,
    };
    modules.set(id, record);
  }
  return record;
}

/** @param {Definitions} definitions */
function define(definitions) {
  for (const [id, [dependencies, factory]] of Object.entries(definitions)) {
    Object.assign(recordOf(id), { dependencies, factory });
  }
}

/**
 * @param {Namespace} namespace
 * @param {string} name
 * @param {() => unknown} get
 */
function expose(namespace, name, get) {
  Object.defineProperty(namespace, name, { get, enumerable: true, configurable: true });
}

/** Carries out the module's `export *`, with the names that are known by now. @param {ModuleRecord} record */
function exposeSources({ namespace, sources }) {
  for (const source of sources) {
    for (const name of Object.keys(source)) {
      if (name !== "default" && !(name in namespace)) expose(namespace, name, () => source[name]);
    }
  }
}

/** Takes the module's first step, which declares its exports and runs nothing. @param {ModuleRecord} record */
function declareExports(record) {
  const { id, namespace, dependencies, factory } = record;
  for (const name of Object.keys(namespace)) delete namespace[name];
  record.sources = [];
  /** @type {Handle} */
  const handle = {
    export(getters) {
      for (const name of Object.keys(getters).sort()) {
        expose(namespace, name, /** @type {() => unknown} */ (getters[name]));
      }
    },
    exportAll: (source) => record.sources.push(source),
    async import(index) {
      const target = recordOf(dependencies[index]?.[0] ?? "");
      await Promise.resolve();
      await evaluate([target]);
      return target.namespace;
    },
    get meta() {
      return { url: new URL(`assets/${id}`, document.baseURI).href, hot: hotContext(record) };
    },
  };
  /** @type {(type: unknown, name: string) => void} */
  const register = (type, name) => {
    record.hasComponents = true;
    registerComponent(type, `${id} ${name}`);
  };
  const imports = dependencies.map(([dependency]) => recordOf(dependency).namespace);
  record.steps = factory?.(handle, register, createSigner, ...imports);
  record.steps?.next();
}

/**
 * Lists the modules that `record` needs and that have not finished, each after its own needs.
 * @param {ModuleRecord} record
 * @param {Set<ModuleRecord>} seen
 * @param {ModuleRecord[]} order
 */
function collectUnfinished(record, seen, order) {
  if (seen.has(record) || record.outcome === true) return;
  seen.add(record);
  if (!record.steps) declareExports(record);
  for (const [id, , lazy] of record.dependencies) {
    if (!lazy) collectUnfinished(recordOf(id), seen, order);
  }
  exposeSources(record);
  order.push(record);
}

/** Fails as a browser would, for a name that an ES module package lacks. @param {ModuleRecord} record */
function requireExports({ id, dependencies }) {
  for (const [dependency, specifier, , names] of dependencies) {
    const loaded = names.length > 0 && Object.getPrototypeOf(recordOf(dependency).namespace);
    const missing = loaded?.[Symbol.toStringTag] === "Module" && names.find((name) => !(name in loaded));
    if (missing) throw new SyntaxError(`"${specifier}" does not export "${missing}", which ${id} imports`);
  }
}

/** @param {ModuleRecord} record */
function runBody(record) {
  try {
    if (record.load) {
      const loaded = record.load();
      // The exports of a CommonJS module may be inherited.
      Object.setPrototypeOf(record.namespace, loaded);
      for (const name of Object.keys(loaded)) expose(record.namespace, name, () => loaded[name]);
    }
    requireExports(record);
    exposeSources(record);
    const result = record.steps?.next();
    if (result instanceof Promise) {
      record.outcome = result.then(() => finish(record));
    } else {
      finish(record);
    }
  } catch (error) {
    record.outcome = { error };
  }
}

/** @param {ModuleRecord} record */
function finish(record) {
  record.outcome = true;
  // The compiler registers functions; an exported class is only known by now.
  for (const [name, value] of record.factory ? readExports(record) : []) {
    if (!isClassComponent(value)) continue;
    record.hasComponents = true;
    registerComponent(value, `${record.id} export ${name}`);
  }
}

/** The exports that have a value by now. @param {ModuleRecord} record */
function readExports({ namespace }) {
  /** @type {Map<string, unknown>} */
  const values = new Map();
  for (const name of Object.keys(namespace)) {
    try {
      values.set(name, namespace[name]);
    } catch {
      // It is declared in a module that has not run yet.
    }
  }
  return values;
}

/** Runs modules and what they import. Unless one awaits, all have run by the time this returns. @param {ModuleRecord[]} records */
async function evaluate(records) {
  /** @type {ModuleRecord[]} */
  const order = [];
  const seen = new Set();
  for (const record of records) collectUnfinished(record, seen, order);
  for (const record of order) {
    if (!record.outcome) runBody(record);
    const { outcome } = record;
    if (outcome instanceof Promise) await outcome;
    else if (typeof outcome === "object") throw outcome.error;
  }
}
