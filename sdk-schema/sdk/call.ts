/** One call of an operation, followed from the request to the end of its run. */

import { messageOf } from "./alerts";
import { bridge, hasCode, type Run, type RunEvent, type RunStatus } from "./bridge";
import { backOff, recoverReply } from "./retry";

export interface CallState<Input = unknown, Output = unknown> {
  /** A request that the host refused is `failed`, with no run. */
  status: "idle" | "starting" | RunStatus;
  /** Starting, running, asking or cancelling. */
  busy: boolean;
  input: Input | null;
  /** The last value given to `context.progress`. */
  progress: unknown;
  /** What `context.ask` is waiting to be told. Cast it if your operation asks with other JSON than text. */
  question: string | null;
  result: Output | null;
  /** Why it failed or was interrupted, fit to show to the user. */
  error: string | null;
  run: Run | null;
}

export const IDLE: CallState<never, never> = {
  status: "idle",
  busy: false,
  input: null,
  progress: null,
  question: null,
  result: null,
  error: null,
  run: null,
};

/** What a call needs to know of, and tell, the view that it belongs to. */
export interface Surroundings {
  hostPushes: boolean;
  changed(): void;
}

export class Call {
  state: CallState;
  /** The newest snapshot of the run, which may be ahead of `state` while the request is unanswered. */
  run: Run | null = null;
  /** Resolves with the final state, and never rejects. */
  readonly ended: Promise<CallState>;
  readonly operation: string;
  readonly key: string | undefined;

  private readonly view: Surroundings;
  private end: (state: CallState) => void = () => {};
  private request: Promise<void> | null = null;
  private progress: unknown = null;
  private cursor = 0;
  private answered: string | null = null;
  private polling = false;
  private missedEvents = false;

  constructor(view: Surroundings, operation: string, input: unknown, key: string | undefined) {
    this.view = view;
    this.operation = operation;
    this.key = key;
    this.state = { ...IDLE, status: "starting", busy: true, input };
    this.ended = new Promise((resolve) => {
      this.end = resolve;
    });
  }

  /** Asks the host to start the run. Until it replies the call stays `starting`, whatever is pushed. */
  submit(): void {
    this.request = bridge
      .run(this.operation, this.state.input, this.key)
      .catch((error) =>
        recoverReply(error, async () => (await bridge.runs()).find((run) => run.request_key === this.key)),
      )
      .then(
        (run) => {
          this.request = null;
          this.observe(run);
        },
        (error) => {
          this.request = null;
          this.publish({ ...this.state, status: "failed", busy: false, error: messageOf(error) });
        },
      );
  }

  /** Takes a snapshot of the run, unless a newer one came first. `events` tell how new it is. */
  observe(run: Run, events: RunEvent[] = [], after = 0): void {
    const sequence = events.at(-1)?.sequence ?? after;
    if (!this.run || (isLive(this.run) && (sequence >= this.cursor || !isLive(run)))) {
      this.run = run;
      this.cursor = sequence;
      for (const event of events) if (event.type === "progress") this.progress = event.value;
      this.progress = run.progress ?? this.progress;
    }
    this.show();
    void this.poll();
  }

  /** Reads the run again, since events may have been lost while the host was away. */
  catchUp(): void {
    this.missedEvents = true;
    void this.poll();
  }

  async cancel(): Promise<void> {
    await this.request;
    if (this.run && this.state.busy) this.observe(await bridge.cancel(this.run.id));
  }

  /** Does nothing when no question waits, so answering twice is harmless. */
  async answer(answer: unknown): Promise<void> {
    const asked = this.run?.question;
    if (!this.run || !asked || asked.request_id === this.answered) return;
    this.answered = asked.request_id;
    try {
      this.observe(await bridge.answer(this.run.id, asked.request_id, answer));
    } catch (error) {
      this.answered = null;
      this.show();
      throw error;
    }
  }

  private show(): void {
    const { run } = this;
    if (!run || this.request) return;
    const busy = isLive(run);
    const asked = busy && run.question?.request_id !== this.answered ? run.question : null;
    this.publish({
      status: run.status,
      busy,
      input: this.state.input,
      progress: this.progress,
      question: asked?.question ?? null,
      result: run.result,
      error: explain(run),
      run,
    });
  }

  private publish(state: CallState): void {
    const fields = Object.keys(state) as (keyof CallState)[];
    if (fields.every((field) => state[field] === this.state[field])) return;
    this.state = state;
    this.view.changed();
    if (!state.busy) this.end(state);
  }

  private async poll(): Promise<void> {
    if (this.polling) return;
    this.polling = true;
    const needed = () => this.state.busy && (this.missedEvents || !this.view.hostPushes);
    for (let attempt = 0; this.run && needed(); attempt++) {
      await backOff(attempt, 500);
      if (!needed()) break;
      const after = this.cursor;
      try {
        const { events, ...run } = await bridge.status(this.run.id, after);
        this.missedEvents = false;
        this.observe(run, events, after);
      } catch (error) {
        if (hasCode(error, "not-found")) this.observe({ ...this.run, status: "interrupted" });
      }
    }
    this.polling = false;
  }
}

export function isLive(run: Run): boolean {
  return run.status === "running" || run.status === "cancelling";
}

function explain(run: Run): string | null {
  if (run.status === "interrupted") return "This was interrupted before it finished. Try again.";
  // These two carry sentences written for people; for any other the class is half the message.
  if (run.status === "failed") return (run.error ?? "This failed.").replace(/^(ValueError|LLMError): /, "");
  return null;
}
