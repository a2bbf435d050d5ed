import { createStore } from "@opkit/sdk";

export interface Task {
  id: string;
  title: string;
  done: boolean;
  /** Written by `plan` in backend.py. */
  steps: string[];
}

export const store = createStore({ tasks: [] as Task[] });

export function addTask(title: string) {
  // Made out here, since update() runs its function again when another view saves first.
  const task = { id: crypto.randomUUID(), title: title.trim(), done: false, steps: [] };
  return store.update((state) => state.tasks.push(task));
}

export function setDone(id: string, done: boolean) {
  return store.update((state) => {
    for (const task of state.tasks) if (task.id === id) task.done = done;
  });
}

export function deleteTask(id: string) {
  return store.update((state) => {
    state.tasks = state.tasks.filter((task) => task.id !== id);
  });
}
