/** Calling the manifest's operations, and showing how they are doing. */

import { type Call, type CallState, IDLE } from "./call";
import { attach, currentCall, onCallsChanged, startCall } from "./calls";
import type { Operations } from "./index";
import { canonical, isRecord } from "./json";

export type OperationName = keyof Operations & string;
export type Input<N extends OperationName> = Operations[N] extends { input: infer I } ? I : never;
export type Output<N extends OperationName> = Operations[N] extends { output: infer O } ? O : never;
export type OperationState<N extends OperationName> = CallState<Input<N>, Output<N>>;

export interface RunOptions {
  /** `false` starts a run even while an identical one is in flight, as a counter needs. */
  join?: boolean;
}

/** The input may be left out when it has no required field. */
type Arguments<N extends OperationName> =
  Record<string, never> extends Input<N>
    ? [input?: Input<N>, options?: RunOptions]
    : [input: Input<N>, options?: RunOptions];

/** A call that did not complete. */
export class RunError extends Error {
  readonly code: CallState["status"];

  constructor({ status, error }: CallState) {
    super(error ?? "This was cancelled.");
    this.name = "RunError";
    this.code = status;
  }
}

/** Runs an operation to its end. Resolves with its result, or rejects with a {@link RunError}. */
export async function run<N extends OperationName>(name: N, ...rest: Arguments<N>): Promise<Output<N>> {
  const state = await start(name, ...rest).ended;
  if (state.status !== "completed") throw new RunError(state);
  return state.result as Output<N>;
}

export interface Operation<N extends OperationName> {
  /** Resolves with the final state. It does not reject: a failure is the state's `error`. */
  start(...rest: Arguments<N>): Promise<OperationState<N>>;
  cancel(): Promise<void>;
  /** Answers the state's `question`. */
  answer(answer: unknown): Promise<void>;
  get(): OperationState<N>;
  /** Calls `listener` now and on each change. Returns a function that stops it. */
  subscribe(listener: (state: OperationState<N>) => void): () => void;
}

/**
 * Follows an operation's current run, whoever started it, and also when that was before this view
 * opened. With `about`, such as `{ id }`, only runs whose input has those fields count.
 */
export function operation<N extends OperationName>(name: N, about: Partial<Input<N>> = {}): Operation<N> {
  void attach();
  const current = () => currentCall((call) => call.operation === name && includes(call.state.input, about));
  const get = () => (current()?.state ?? IDLE) as OperationState<N>;
  return {
    start: (...rest) => start(name, ...rest).ended as Promise<OperationState<N>>,
    cancel: async () => current()?.cancel(),
    answer: async (answer) => current()?.answer(answer),
    get,
    subscribe(listener) {
      let shown = get();
      const stop = onCallsChanged(() => {
        const state = get();
        if (state === shown) return;
        shown = state;
        listener(state);
      });
      listener(shown);
      return stop;
    },
  };
}

function start<N extends OperationName>(name: N, ...[input, options]: Arguments<N>): Call {
  return startCall(name, input === undefined ? {} : input, options?.join ?? true);
}

function includes(input: unknown, fields: object): boolean {
  return Object.entries(fields).every(
    ([key, value]) => isRecord(input) && canonical(input[key]) === canonical(value),
  );
}
