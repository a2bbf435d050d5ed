import { createStore, download, toCsv } from "@opkit/sdk";

export const SEVERITIES = ["high", "medium", "low"] as const;

export interface Finding {
  id: string;
  path: string;
  line: number;
  severity: (typeof SEVERITIES)[number];
  message: string;
  resolved: boolean;
}

export interface Change {
  id: string;
  title: string;
  files: { path: string; added: number; removed: number }[];
  /** `null` until it has been reviewed. */
  findings: Finding[] | null;
}

export const store = createStore({ changes: [] as Change[] });

export function setResolved(findingId: string, resolved: boolean) {
  return store.update(({ changes }) => {
    for (const finding of changes.flatMap((change) => change.findings ?? [])) {
      if (finding.id === findingId) finding.resolved = resolved;
    }
  });
}

export function exportFindings(changes: Change[]) {
  const rows = changes.flatMap(({ title, findings }) =>
    (findings ?? []).map((found) => [
      title,
      found.path,
      found.line,
      found.severity,
      found.message,
      found.resolved,
    ]),
  );
  return download(
    "findings.csv",
    toCsv([["change", "file", "line", "severity", "message", "resolved"], ...rows]),
  );
}
