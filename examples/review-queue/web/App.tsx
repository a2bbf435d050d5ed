import { action, formAction, run } from "@opkit/sdk";
import { useStore } from "@opkit/sdk/react";
import { lazy, Suspense } from "react";
import { ChangeCard } from "./ChangeCard";
import { exportFindings, store } from "./store";

// The chart library is most of the app's weight, so it loads only once there is something to draw.
const FindingsChart = lazy(() =>
  // A chunk cannot load while the host is down, and that must not take the page with it.
  import("./FindingsChart").catch(() => ({
    default: () => <p className="muted">Reopen the app to see the chart.</p>,
  })),
);

export function App() {
  const changes = useStore(store)?.changes;
  const withFindings = changes?.filter((change) => change.findings?.length) ?? [];
  const waiting = changes?.filter((change) => !change.findings).length;

  return (
    <>
      <header className="row">
        <h1>Review queue</h1>
        <p className="muted grow">{changes ? `${waiting} waiting` : "Loading…"}</p>
        <button
          type="button"
          disabled={withFindings.length === 0}
          onClick={action(() => exportFindings(withFindings))}
        >
          Export CSV
        </button>
      </header>
      <p role="alert" data-alert />
      <div className="columns">
        <aside>
          <form
            className="panel"
            onSubmit={formAction<"title" | "diff">((change) => run("enqueue", change), { clear: true })}
          >
            <h2>New change</h2>
            <label>
              Title
              <input name="title" maxLength={200} autoComplete="off" required />
            </label>
            <label>
              Diff
              <textarea
                name="diff"
                rows={7}
                placeholder="Paste what git diff prints"
                spellCheck={false}
                required
              />
            </label>
            <button type="submit" className="primary">
              Add to queue
            </button>
          </form>
          {withFindings.length > 0 && (
            <section className="panel" aria-label="Open findings">
              <h2>Open findings</h2>
              <Suspense>
                <FindingsChart changes={withFindings} />
              </Suspense>
            </section>
          )}
        </aside>
        <main aria-label="Queue">
          {changes?.length === 0 && <p className="panel muted">The queue is empty.</p>}
          {changes?.map((change) => (
            <ChangeCard key={change.id} change={change} />
          ))}
        </main>
      </div>
    </>
  );
}
