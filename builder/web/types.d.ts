// The development runtime's files are joined into one scope, so they share these types as globals.

type Namespace = Record<string, unknown>;

/** A module's id, the specifier that named it, whether `import()` did, and the names taken from a package. */
type Dependency = [id: string, specifier: string, lazy: boolean, names: string[]];

/** Its first step declares the exports, and its second runs the body. */
type Factory = (
  handle: Handle,
  register: (type: unknown, name: string) => void,
  signature: () => unknown,
  ...imports: Namespace[]
) => Generator<void> | AsyncGenerator<void>;

type Definitions = Record<string, [Dependency[], Factory]>;

interface Handle {
  export(getters: Record<string, () => unknown>): void;
  exportAll(namespace: Namespace): void;
  import(index: number): Promise<Namespace>;
  meta: { url: string; hot: HotContext };
}

/** `import.meta.hot`. */
interface HotContext {
  data: Record<string, unknown>;
  accept(dependencies?: string | string[] | Accepter, callback?: Accepter): void;
  dispose(callback: (data: Record<string, unknown>) => void): void;
  prune(callback: (data: Record<string, unknown>) => void): void;
  invalidate(): void;
}

type Accepter = (updated: Namespace | (Namespace | undefined)[]) => void;

interface Acceptance {
  ids: string[];
  notify(updated: Set<string>): void;
}

interface ModuleRecord {
  id: string;
  /** The same object through every update, so that importers see the newest exports. */
  namespace: Namespace;
  dependencies: Dependency[];
  factory?: Factory;
  /** For a package: runs it, and returns its namespace. */
  load?: () => Namespace;
  /** Set once its exports are declared, and unset to make it run again. */
  steps?: Generator<void> | AsyncGenerator<void>;
  /** Set once its body has started; a promise if it awaits. */
  outcome?: true | Promise<unknown> | { error: unknown };
  /** The namespaces that it re-exports whole. */
  sources: Namespace[];
  acceptances: Acceptance[];
  disposers: ((data: Record<string, unknown>) => void)[];
  data: Record<string, unknown>;
  hasComponents: boolean;
  /** Whether it asked for its importers to be updated too. */
  invalidated: boolean;
}

interface HotUpdate {
  revision: number;
  script: string;
  url: string;
  sheets: Record<string, string>;
  order: string[];
}

interface Window {
  openprogramApp: {
    ready: Promise<void>;
    on(event: "dev", listener: (message: { event: string } & HotUpdate) => void): void;
    on(event: "connection", listener: (message: { connected: boolean }) => void): void;
  };
  __REACT_DEVTOOLS_GLOBAL_HOOK__?: Record<string, unknown>;
}

interface Family {
  current: object;
}

/** Which hooks a component calls, in which order. */
interface Signature {
  key: string;
  alwaysResets: boolean;
  customHooks?: () => unknown[];
  /** With the signatures of its custom hooks, as they were when it first rendered. */
  fullKey?: string;
}

interface FiberRoot {
  current: { memoizedState: { element: unknown } | null };
}

/** What React's development build hands to the DevTools hook. */
interface Renderer {
  setRefreshHandler?(resolve: (type: object) => Family | undefined): void;
  scheduleRefresh?(
    root: FiberRoot,
    update: { updatedFamilies: Set<Family>; staleFamilies: Set<Family> },
  ): void;
  scheduleRoot?(root: FiberRoot, element: unknown): void;
}
