import { action } from "@opkit/sdk";
import { useOperation } from "@opkit/sdk/react";
import { deleteTask, setDone, type Task } from "./store";

export function TaskRow({ task: { id, title, done, steps } }: { task: Task }) {
  // Follows this task's run only, also one that began before the view was opened.
  const plan = useOperation("plan", { id });

  return (
    <li className="task">
      <div className="row">
        <label className="row grow">
          <input type="checkbox" checked={done} onChange={action(() => setDone(id, !done))} />
          <span>{title}</span>
        </label>
        {plan.busy && (
          <button type="button" className="quiet" onClick={action(plan.cancel)}>
            Cancel
          </button>
        )}
        <button
          type="button"
          className="quiet"
          aria-label={`Plan ${title}`}
          disabled={plan.busy}
          onClick={action(() => plan.start({ id }))}
        >
          {plan.busy ? "Planning…" : "Plan"}
        </button>
        <button
          type="button"
          className="quiet"
          aria-label={`Delete ${title}`}
          onClick={action(() => deleteTask(id))}
        >
          Delete
        </button>
      </div>
      {plan.error && <p role="alert">{plan.error}</p>}
      {steps.length > 0 && (
        <ol>
          {[...new Set(steps)].map((step) => (
            <li key={step}>{step}</li>
          ))}
        </ol>
      )}
    </li>
  );
}
