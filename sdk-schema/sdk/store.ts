/** The stored document, shared with other views and with Python. */

import { messageOf, setAlert } from "./alerts";
import { bridge, hasCode, type Stored } from "./bridge";
import { canonical, isRecord } from "./json";
import { notify } from "./listeners";
import { backOff, recoverReply } from "./retry";

/** Every conflict means that another writer got through, so only a runaway writer exhausts this. */
const SAVE_ATTEMPTS = 100;

export interface Store<T> {
  /** What is stored, or `undefined` until the first load. */
  get(): T | undefined;
  /** What is stored, once the first load has succeeded. */
  loaded(): Promise<T>;
  /** Calls `listener` once loaded and after each save by anyone. Returns a function that stops it. */
  subscribe(listener: (state: T) => void): () => void;
  /**
   * Lets `change` edit a copy of the newest state (or return the next one) and resolves once that
   * is on disk. After a conflict `change` runs again, so it must do nothing but edit.
   */
  update(change: (draft: T) => unknown): Promise<T>;
}

/** Starts loading at once. `defaults` supplies the top-level keys that are not stored yet. */
export function createStore<T extends object>(defaults: T): Store<T> {
  const listeners = new Set<(state: T) => void>();
  let current: Stored<T> | undefined;
  let queue: Promise<unknown> = Promise.resolve();

  function accept({ version, value }: Stored): Stored<T> {
    // Replies and pushed events overtake each other, so only the version says which is newer.
    if (current && version <= current.version) return current;
    current = { version, value: { ...structuredClone(defaults), ...(value as object) } };
    setAlert("load", null);
    notify(listeners, current.value);
    return current;
  }

  const load = async () => accept(await bridge.load());

  async function keepLoading() {
    const before = current;
    for (let attempt = 0; current === before; attempt++) {
      try {
        await load();
        return;
      } catch (error) {
        if (!current) setAlert("load", `Could not load your data; trying again. ${messageOf(error)}`);
        await backOff(attempt, 5000);
      }
    }
  }

  async function save(value: T, version: number): Promise<Stored> {
    try {
      return await bridge.save(value, version);
    } catch (error) {
      return recoverReply(error, async () => {
        const stored = await bridge.load();
        return canonical(stored.value) === canonical(value) ? stored : undefined;
      });
    }
  }

  async function apply(change: (draft: T) => unknown): Promise<T> {
    let base = current ?? (await load());
    for (let attempt = 1; ; attempt++) {
      const next = edited(base.value, change, Object.keys(defaults));
      if (next === undefined) return base.value;
      try {
        return accept(await save(next, base.version)).value;
      } catch (error) {
        if (!isConflict(error) || attempt === SAVE_ATTEMPTS) throw error;
        base = await load();
      }
    }
  }

  bridge.on("state", (pushed) => {
    if (pushed?.version === undefined || pushed.value === undefined) void keepLoading();
    else accept({ version: pushed.version, value: pushed.value });
  });
  const firstLoad = keepLoading();

  return {
    async loaded() {
      if (!current) await firstLoad;
      return (current ?? (await load())).value;
    },
    get: () => current?.value,
    subscribe(listener) {
      listeners.add(listener);
      if (current) listener(current.value);
      return () => void listeners.delete(listener);
    },
    update(change) {
      const saved = queue.then(() => apply(change));
      queue = saved.catch(() => {});
      return saved;
    },
  };
}

/** The state that `change` makes of `state`, or `undefined` when it changes nothing. */
function edited<T>(state: T, change: (draft: T) => unknown, keys: string[]): T | undefined {
  const before = JSON.stringify(state);
  const draft = structuredClone(state);
  const returned = change(draft);
  if (returned instanceof Promise) {
    throw new TypeError("update() takes a plain function: await what it needs before calling it.");
  }
  if (JSON.stringify(draft) !== before) return isSpreadOf(draft, returned) ? (returned as T) : draft;
  if (!isRecord(returned)) return undefined;
  const missing = keys.find((key) => !(key in returned));
  if (missing !== undefined) {
    throw new TypeError(
      `update() was returned a state without "${missing}": edit the draft, or return all of it.`,
    );
  }
  return JSON.stringify(returned) === before ? undefined : (returned as T);
}

/** `{ ...state, list: state.list.sort(), sorted: true }` edits the draft too, and is the next state all the same. */
function isSpreadOf(draft: unknown, returned: unknown): boolean {
  if (!isRecord(draft) || !isRecord(returned)) return false;
  const keys = Object.keys(draft);
  const isShared = (key: string) => draft[key] instanceof Object && returned[key] === draft[key];
  return keys.every((key) => key in returned) && keys.some(isShared);
}

/** Other hosts give no code, only this message. */
function isConflict(error: unknown): boolean {
  return hasCode(error, "conflict") || messageOf(error).includes("application state changed");
}
