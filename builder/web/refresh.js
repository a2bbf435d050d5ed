// React Fast Refresh. The versions of one component form a family; React swaps a family's newest
// member in, and keeps the state if both call the same hooks.
// biome-ignore-all lint/correctness/noUnusedVariables: the runtime's files are joined into one scope

/** @type {Map<string, Family>} */
const familiesById = new Map();
/** @type {WeakMap<object, Family>} */
const families = new WeakMap();
/** @type {WeakMap<object, Signature>} */
const signatures = new WeakMap();
/** @type {[Family, object][]} */
const successors = [];
/** @type {Map<unknown, Renderer>} */
const renderers = new Map();
/** Each root's renderer, and whether an error has emptied it. @type {Map<FiberRoot, [unknown, boolean]>} */
const roots = new Map();
/** @type {WeakMap<FiberRoot, unknown>} */
const rootElements = new WeakMap();

/**
 * @param {unknown} value
 * @returns {value is object}
 */
const isReference = (value) => Object(value) === value;

/** The component that `memo` or `forwardRef` wraps, if this is one of those. @param {object} type */
function wrappedComponent(type) {
  const kind = Reflect.get(type, "$$typeof");
  if (kind === Symbol.for("react.memo")) return Reflect.get(type, "type");
  return kind === Symbol.for("react.forward_ref") ? Reflect.get(type, "render") : undefined;
}

/** @param {unknown} type */
const isClassComponent = (type) => typeof type === "function" && Boolean(type.prototype?.isReactComponent);

/** Whether React can swap this export in without its importers running again. @param {unknown} value */
function isRefreshable(value) {
  if (!isReference(value) || !families.has(value)) return false;
  return typeof value === "function" || wrappedComponent(value) !== undefined;
}

/**
 * @param {unknown} type
 * @param {string} id
 */
function registerComponent(type, id) {
  if (!isReference(type) || families.has(type)) return;
  let family = familiesById.get(id);
  if (family) successors.push([family, type]);
  else family = { current: type };
  familiesById.set(id, family);
  families.set(type, family);
  registerComponent(wrappedComponent(type), `${id} inner`);
}

/** Compiled code calls the result once with a component's hooks, and again bare in each render. */
function createSigner() {
  /** @type {unknown} */
  let signed;
  /**
   * @param {unknown} [type]
   * @param {string} [key]
   * @param {boolean} [alwaysResets]
   * @param {() => unknown[]} [customHooks]
   */
  return (type, key, alwaysResets = false, customHooks = undefined) => {
    if (key === undefined) return void fullKey(signed);
    signed ??= type;
    for (let layer = type; isReference(layer); layer = wrappedComponent(layer)) {
      if (!signatures.has(layer)) signatures.set(layer, { key, alwaysResets, customHooks });
    }
    return type;
  };
}

/** @param {unknown} type @returns {string | undefined} */
function fullKey(type) {
  const signature = isReference(type) ? signatures.get(type) : undefined;
  if (!signature || signature.fullKey !== undefined) return signature?.fullKey;
  // Set first, since a hook may call itself.
  signature.fullKey = signature.key;
  try {
    for (const hook of signature.customHooks?.() ?? []) {
      signature.fullKey += `\n${fullKey(hook) ?? ""}`;
      signature.alwaysResets ||= !isReference(hook) || Boolean(signatures.get(hook)?.alwaysResets);
    }
  } catch {
    signature.alwaysResets = true;
  }
  return signature.fullKey;
}

/**
 * @param {object} before
 * @param {object} after
 */
function keepsState(before, after) {
  if (isClassComponent(before) || isClassComponent(after)) return false;
  return fullKey(before) === fullKey(after) && !signatures.get(after)?.alwaysResets;
}

/** Renders every component that has a new version, and every root that an error had emptied. */
function refreshComponents() {
  if (successors.length === 0) return;
  const update = { updatedFamilies: new Set(), staleFamilies: new Set() };
  for (const [family, successor] of successors.splice(0)) {
    (keepsState(family.current, successor) ? update.updatedFamilies : update.staleFamilies).add(family);
    family.current = successor;
  }
  for (const renderer of renderers.values()) renderer.setRefreshHandler?.((type) => families.get(type));
  for (const [root, [rendererId, hasFailed]] of [...roots]) {
    const renderer = renderers.get(rendererId);
    if (hasFailed) renderer?.scheduleRoot?.(root, rootElements.get(root));
    else renderer?.scheduleRefresh?.(root, update);
  }
}

/** React looks for this hook as it loads. The DevTools extension may have put one there already. */
function watchReact() {
  window.__REACT_DEVTOOLS_GLOBAL_HOOK__ ??= { supportsFiber: true, renderers: new Map() };
  const hook = window.__REACT_DEVTOOLS_GLOBAL_HOOK__;
  /** @type {(name: string, ...parameters: unknown[]) => unknown} */
  const forward = (name, ...parameters) => {
    const method = original[name];
    return typeof method === "function" ? method.apply(hook, parameters) : undefined;
  };
  const original = { ...hook };

  /** @param {Renderer} renderer */
  hook.inject = (renderer) => {
    const id = forward("inject", renderer) ?? renderers.size + 1;
    renderers.set(id, renderer);
    return id;
  };
  /** @type {(id: unknown, root: FiberRoot, element: unknown) => void} */
  hook.onScheduleFiberRoot = (id, root, element) => {
    rootElements.set(root, element);
    forward("onScheduleFiberRoot", id, root, element);
  };
  /** @type {(id: unknown, root: FiberRoot, priority: unknown, hasFailed: boolean) => void} */
  hook.onCommitFiberRoot = (id, root, priority, hasFailed) => {
    const isEmpty = root.current.memoizedState?.element == null;
    if (isEmpty && !hasFailed) roots.delete(root);
    else roots.set(root, [id, isEmpty]);
    forward("onCommitFiberRoot", id, root, priority, hasFailed);
  };
}
