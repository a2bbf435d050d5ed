import { createStore, type Proposal, type Ticket } from "@opkit/sdk";

export interface Package {
  name: string;
  needs: string[];
}

/** What `REPLY_SCHEMA` in conversation.ts describes. */
export interface Reply {
  summary: string;
  packages: Package[];
}

export interface State {
  packages: Package[];
  /** Goes up with each change to `packages`. A proposal is good for one revision only. */
  revision: number;
  /** Stored, so that an agent can read what the user is pointing at. */
  selected: string;
  asking: Ticket | null;
  proposal: Proposal<Reply> | null;
}

export const store = createStore<State>({
  packages: [
    { name: "storefront", needs: ["express", "date-fns"] },
    { name: "express", needs: ["qs", "debug"] },
    { name: "date-fns", needs: [] },
    { name: "qs", needs: [] },
    { name: "debug", needs: [] },
  ],
  revision: 0,
  selected: "",
  asking: null,
  proposal: null,
});

/** The one way to change the graph. Each name counts once, and nothing needs a package that is gone. */
function setPackages(state: State, packages: Package[]) {
  const needs = new Map(packages.map((item) => [item.name, item.needs]));
  state.packages = [...needs].map(([name, all]) => ({ name, needs: all.filter((need) => needs.has(need)) }));
  state.revision += 1;
  if (!needs.has(state.selected)) state.selected = "";
}

export function addPackage(name: string, neededBy: string | undefined) {
  return store.update((state) => {
    const parent = state.packages.find((item) => item.name === neededBy && item.name !== name);
    const known = state.packages.some((item) => item.name === name);
    if (known && (!parent || parent.needs.includes(name))) return;
    parent?.needs.push(name);
    setPackages(state, known ? state.packages : [...state.packages, { name, needs: [] }]);
  });
}

export function removePackage(name: string) {
  return store.update((state) => {
    const rest = state.packages.filter((item) => item.name !== name);
    if (rest.length < state.packages.length) setPackages(state, rest);
  });
}

/** Accepts or rejects the proposal that the user saw, if it is still the open one. */
export function decide(turnId: string, accepted: boolean) {
  return store.update((state) => {
    const { proposal } = state;
    if (proposal?.turnId !== turnId) throw new Error("That proposal was settled in another view.");
    // Checked inside the save: the proposal replaces the whole graph, with any later edit.
    if (accepted && proposal.revision !== state.revision) {
      throw new Error("The graph has changed since this was proposed. Ask again.");
    }
    if (accepted) setPackages(state, proposal.value.packages);
    state.proposal = null;
  });
}
