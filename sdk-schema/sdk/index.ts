/** `@opkit/sdk`: what a page needs to talk to its host and survive real use. */

import "./double-click";

export { action, type Fields, formAction } from "./actions";
export { messageOf, showError } from "./alerts";
export { type Bridge, bridge, type Run, type RunEvent, type RunStatus, type Stored } from "./bridge";
export { alert, confirm, prompt } from "./dialogs";
export { find, h, renderList } from "./dom";
export { download, readFile, toCsv } from "./files";
export {
  type Input,
  type Operation,
  type OperationName,
  type OperationState,
  type Output,
  operation,
  RunError,
  type RunOptions,
  run,
} from "./operations";
export { type Proposal, type ProposalRequest, propose, resumeProposal, type Ticket } from "./propose";
export { createStore, type Store } from "./store";
export { type AgentEvent, type App, app } from "./surface";

/** The manifest's operations, as `NAME: { input; output }`. `.opkit/operations.d.ts` fills it in. */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be augmented.
export interface Operations {}
