/** What a task surface asks of its host: the text box, agent sessions, tools and HTTPS. */

import { bridge, type RunStatus } from "./bridge";

export interface ComposerClaim {
  title: string;
  composer?: { placeholder?: string };
  suggestions?: string[];
}

export interface TurnOptions {
  sessionId?: string;
  /** What the transcript shows in place of the prompt. */
  displayText?: string;
  /** An installed method, as `id@version`, that `permissions.methods` names. */
  method?: string;
  /** A JSON Schema. The turn fails unless its reply is JSON that fits. */
  responseFormat?: object;
}

export interface TurnId {
  sessionId: string;
  turnId: string;
}

export type AgentEvent = TurnId &
  (
    | { type: "turn-started" | "turn-cancelled" | "turn-completed" }
    | { type: "text-chunk"; text: string }
    | { type: "tool-event"; name: string; status: string }
    | { type: "turn-failed"; error: string }
  );

/** A call that the manifest's `permissions` lack rejects with code `not-declared`, and a refused one with `not-granted`. */
export interface App {
  chat: {
    /** Routes the host's text box to this view while it is in front. */
    claimComposer(claim: ComposerClaim): Promise<unknown>;
    releaseComposer(): Promise<unknown>;
    onUserMessage(listener: (message: { text: string; displayText: string }) => void): () => void;
    focusSession(sessionId: string): Promise<unknown>;
    /** Fills the text box without sending. */
    setComposerDraft(text: string): Promise<unknown>;
  };
  agent: {
    ensureSession(session?: {
      sessionName?: string;
      appDataWorkspace?: string;
      sessionId?: string;
    }): Promise<{ sessionId: string; created: boolean }>;
    /** Resolves as soon as the turn is queued. */
    run(prompt: string, options?: TurnOptions): Promise<TurnId & { status: RunStatus }>;
    onEvent(listener: (event: AgentEvent) => void): () => void;
    turnText(
      sessionId: string,
      turnId: string,
    ): Promise<{ text: string; status: RunStatus; error: string | null }>;
    cancel(sessionId: string, turnId: string): Promise<unknown>;
  };
  tools: {
    /** `name` is `SERVER.TOOL`. */
    call<Result = unknown>(name: string, args?: object): Promise<Result>;
  };
  net: {
    /** Resolves with any HTTP status, so look at it. */
    fetch(
      url: string,
      options?: { method?: string; headers?: Record<string, string>; body?: string },
    ): Promise<{ status: number; headers: Record<string, string>; body: string }>;
  };
}

export const app: App = bridge.app;
