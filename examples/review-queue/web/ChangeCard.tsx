import { action, confirm, readFile, run } from "@opkit/sdk";
import { useState } from "react";
import { Review } from "./Review";
import { type Change, type Finding, setResolved } from "./store";

export function ChangeCard({ change: { id, title, files, findings } }: { change: Change }) {
  const [diff, setDiff] = useState("");
  const total = (kind: "added" | "removed") => files.reduce((sum, file) => sum + file[kind], 0);

  async function remove() {
    if (await confirm(`Remove “${title}” and its findings?`, { ok: "Remove change" }))
      await run("remove", { id });
  }

  async function loadDiff() {
    if (!diff) setDiff(await (await readFile(`${id}.diff`)).text());
  }

  return (
    <article className="panel" aria-label={title}>
      <div className="row">
        <h2 className="grow">{title}</h2>
        <button type="button" onClick={action(remove)}>
          Remove
        </button>
      </div>
      <details onToggle={action(loadDiff)}>
        <summary>
          {files.length === 1 ? files[0]?.path : `${files.length} files`} <ins>+{total("added")}</ins>{" "}
          <del>−{total("removed")}</del>
        </summary>
        <pre>{diff}</pre>
      </details>
      {findings === null && <Review id={id} />}
      {findings?.length === 0 && <p className="muted">The review found nothing.</p>}
      {findings?.map((finding) => (
        <FindingRow key={finding.id} finding={finding} />
      ))}
    </article>
  );
}

function FindingRow({ finding: { id, path, line, severity, message, resolved } }: { finding: Finding }) {
  return (
    <label className="finding">
      <input
        type="checkbox"
        aria-label={`Resolved: ${message}`}
        checked={resolved}
        onChange={action(() => setResolved(id, !resolved))}
      />
      <span className="grow">
        {message}
        <code>
          {path}:{line}
        </code>
      </span>
      <span className="severity" style={{ color: `var(--${severity})` }}>
        {severity}
      </span>
    </label>
  );
}
