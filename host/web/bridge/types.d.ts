/** What carries the bridge's calls to a host: a MessagePort here, tool calls elsewhere. */
interface Transport {
  /** Settles once calls can be made. */
  ready: Promise<void>;
  /** `args` is JSON, except for the Blob of a download. Rejects with a `BridgeError`. */
  call(method: string, args: unknown[]): Promise<unknown>;
}

/** Hands an event to the page's listeners. The first `appearance` must come before `ready`. */
type Emit = (event: string, detail: unknown) => void;

interface BridgeError extends Error {
  code: string;
}

interface Appearance {
  themeMode: "light" | "dark";
  lang: string;
}

/** Something that went wrong inside the page, for the tools that watch it. */
interface PageError {
  kind: "error" | "rejection" | "resource" | "csp";
  message: string;
  stack?: string;
  file?: string;
  line?: number;
  column?: number;
}

/** Port messages from the page to its view. */
type FromPage =
  | { type: "call"; id: number; method: string; args: unknown[] }
  | { type: "error"; error: PageError }
  | { type: "leaving" };

/** Port messages from a view to its page. */
type ToPage =
  | { type: "reply"; id: number; value: unknown }
  | { type: "refusal"; id: number; code: string; message: string }
  | { type: "event"; event: string; detail: unknown }
  | { type: "script"; source: string };
