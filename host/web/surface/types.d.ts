// What the host says about sessions, turns and grants. See docs/task-surfaces.md.

import type { Run } from "../lib/types.js";

export interface Session {
  sessionId: string;
  sessionName: string | null;
  appDataWorkspace: string;
}

export interface ToolPart {
  type: "tool";
  name: string;
  arguments: unknown;
  status: "running" | "awaiting-grant" | "completed" | "failed";
  result?: unknown;
  error?: string;
  /** Set when the tool is one of the app's own operations. */
  runId?: string;
}

export type Part = { type: "text"; text: string } | ToolPart;

export interface Turn {
  sessionId: string;
  turnId: string;
  status: Run["status"];
  displayText: string;
  error?: string | null;
  text?: string;
  parts: Part[];
}

export type AgentEvent = { sessionId: string; turnId: string } & (
  | { type: "turn-queued"; displayText: string }
  | { type: "turn-started" | "turn-cancelled" }
  | { type: "text-chunk"; text: string; part: number; offset: number }
  | ({ type: "tool-event"; part: number } & Omit<ToolPart, "type">)
  | { type: "turn-completed"; text: string }
  | { type: "turn-failed"; error: string }
);

export interface Grant {
  id: string;
  kind: "tool" | "https";
  /** A tool's name, or the start of the addresses. */
  name: string;
  methods?: string[];
  reason: string;
  granted: boolean;
  expiresAt: string | null;
  /** A turn is waiting for the decision. */
  awaited: boolean;
}

/** A request to a path below the instance's own, given up when the host goes away. */
// biome-ignore lint/suspicious/noExplicitAny: each caller states the shape that it expects
export type Send = (method: string, path: string, body?: object) => Promise<any>;
