import { formAction } from "@opkit/sdk";
import { useStore } from "@opkit/sdk/react";
import { addTask, store } from "./store";
import { TaskRow } from "./TaskRow";

export function App() {
  const tasks = useStore(store)?.tasks;
  const left = tasks?.filter((task) => !task.done).length;

  return (
    <main className="stack">
      <header>
        <h1>{document.title}</h1>
        <p className="muted">{tasks ? `${left} left to do.` : "Loading…"}</p>
      </header>
      {/* The SDK writes failed actions here. */}
      <p role="alert" data-alert />
      <section className="card" aria-label="Tasks">
        <form className="row" onSubmit={formAction<"task">(({ task }) => addTask(task), { clear: true })}>
          <input
            className="grow"
            name="task"
            aria-label="New task"
            placeholder="What needs doing?"
            pattern=".*\S.*"
            autoComplete="off"
            required
          />
          <button className="primary" type="submit">
            Add
          </button>
        </form>
        <ul className="list">
          {tasks?.map((task) => (
            <TaskRow key={task.id} task={task} />
          ))}
        </ul>
      </section>
    </main>
  );
}
