import { createStore } from "@opkit/sdk";

export interface Annotation {
  id: string;
  path: string;
  text: string;
}

/** Each project has a document of its own. backend.py writes the summaries, by path. */
export const store = createStore({
  lastOpened: "",
  annotations: [] as Annotation[],
  summaries: {} as Record<string, string>,
});
