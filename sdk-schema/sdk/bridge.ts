/** The host's own interface, `window.openprogramApp`, on which the rest of the SDK is built. */

import type { App } from "./surface";

export type RunStatus = "running" | "cancelling" | "completed" | "failed" | "cancelled" | "interrupted";

/** The instance's stored document. Each save raises `version` by one. */
export interface Stored<T = unknown> {
  version: number;
  value: T;
}

/** One call of an operation. The optional fields are absent on other hosts than opkit's. */
export interface Run {
  id: string;
  instance_id: string;
  operation: string;
  status: RunStatus;
  result: unknown;
  error: string | null;
  question: { type: "question"; request_id: string; question: string } | null;
  input?: unknown;
  request_key?: string;
  created_at?: string;
  progress?: unknown;
}

export type RunEvent = { sequence: number } & (
  | { type: "accepted" }
  | { type: "progress" | "result"; value: unknown }
  | { type: "question"; request_id: string; question: string }
  | { type: "error"; message: string }
  | { type: "status"; status: RunStatus }
);

export interface BridgeEvents {
  state: Partial<Stored> | undefined;
  run: { run: Run; event?: RunEvent };
  connection: { connected: boolean };
  appearance: unknown;
}

export interface Bridge {
  ready: Promise<void>;
  appearance: Promise<unknown>;
  load(): Promise<Stored>;
  save(value: unknown, version: number): Promise<Stored>;
  run(operation: string, input?: unknown, requestKey?: string): Promise<Run>;
  runs(): Promise<Run[]>;
  status(id: string, after?: number): Promise<Run & { events: RunEvent[] }>;
  cancel(id: string): Promise<Run>;
  answer(id: string, requestId: string, answer: unknown): Promise<Run>;
  on<E extends keyof BridgeEvents>(event: E, listener: (payload: BridgeEvents[E]) => void): () => void;
  app: App;
  files?: { read(path: string): Promise<Blob> };
  download?(name: string, data: string | Blob): Promise<unknown>;
}

declare global {
  interface Window {
    openprogramApp: Bridge;
  }
}

export const bridge: Bridge = window.openprogramApp;

export function hasCode(error: unknown, code: string): boolean {
  return (error as { code?: unknown } | null)?.code === code;
}

/** Listens for one of opkit's own events, which another host may refuse to know. */
export function onIfOffered<E extends "run" | "connection">(
  event: E,
  listener: (payload: BridgeEvents[E]) => void,
): () => void {
  try {
    return bridge.on(event, listener);
  } catch {
    return () => {};
  }
}
