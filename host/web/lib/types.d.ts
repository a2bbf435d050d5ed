// What the host's HTTP API answers with, as far as the shell reads it. See docs/http.md.

export interface StoredDocument {
  version: number;
  value: unknown;
}

export interface Run {
  id: string;
  instance_id: string;
  operation: string;
  status: "running" | "cancelling" | "completed" | "failed" | "cancelled" | "interrupted";
  input: unknown;
  result: unknown;
  error: string | null;
  question: { request_id: string; question: unknown; schema?: unknown } | null;
  progress: unknown;
  created_at: string;
}

export interface RunEvent {
  sequence: number;
  type: string;
  status?: string;
  value?: unknown;
  question?: unknown;
  message?: string;
}

export interface Application {
  id: string;
  title: string;
  manifest_title: string;
  version: string;
  digest: string;
  description: string | null;
  icon: string | null;
  scope: "global" | "project";
  data_schema: number;
  capabilities: string[];
  enabled: boolean;
  hidden: boolean;
  installed: boolean;
  source: string;
  trusted: boolean;
  waivers: string[];
  /** Last opened first. */
  projects: string[];
  preparation: { status: "preparing" | "failed"; message: string } | null;
}

export interface Operation {
  description?: string;
  input?: unknown;
  agent?: boolean;
}

export interface Opened {
  instance_id: string;
  application: Application & { operations: Record<string, Operation>; permissions?: { agent?: object } };
  ui_url: string;
  project: string | null;
}

export interface Version {
  digest: string;
  version: string;
  data_schema: number;
  added_capabilities: string[];
  waivers: string[];
  waived_cases: string[];
  registered_at: string;
  active: boolean;
}

export interface Instance {
  id: string;
  project: string | null;
}

export interface ModelCall {
  prompt: string;
  reply?: { text: string; model: string; tool_calls: { name: string; arguments: unknown }[] };
  error?: { message: string };
  duration_ms: number;
}

export interface Diagnostic {
  severity: "error" | "warning";
  message: string;
  hint?: string;
  file?: string;
  line?: number;
}

export interface Install {
  id: string;
  source: string;
  status: "fetching" | "confirming" | "verifying" | "installed" | "failed" | "cancelled";
  application_id?: string;
  title?: string;
  added_capabilities: string[];
  replaces_source?: string;
  progress?: { message: string; done?: number; total?: number };
  diagnostics: Diagnostic[];
}

export type HostEvent =
  | { type: "ready" }
  | { type: "install"; install: Install }
  | ({ type: "state"; instance_id: string } & StoredDocument)
  | { type: "run"; instance_id: string; run: Run; event: RunEvent }
  | { type: "closed"; instance_id: string; reason: string }
  | { type: "catalog" }
  | { type: "methods" }
  | { type: "dev" };
