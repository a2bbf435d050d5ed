/** Every call that this view knows of: its own, those it found on opening, and those pushed since. */

import { bridge, onIfOffered, type Run } from "./bridge";
import { Call, type Surroundings } from "./call";
import { canonical } from "./json";
import { notify } from "./listeners";
import { backOff } from "./retry";

const FINISHED_CALLS_KEPT = 200;
const ATTACH_ATTEMPTS = 8;

/** Oldest first. */
let calls: Call[] = [];
/** Live calls by operation and input. Another view's or an agent's are their own doing, and not here. */
const joinable = new Map<string, Call>();
const listeners = new Set<() => void>();
const view: Surroundings = { hostPushes: false, changed: () => notify(listeners, undefined) };
let listening = false;
let attached = false;

export function onCallsChanged(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** The newest call that passes `test`, with live ones going first. */
export function currentCall(test: (call: Call) => boolean): Call | undefined {
  const matching = calls.filter(test).reverse();
  return matching.find((call) => call.state.busy) ?? matching[0];
}

/** Starts a run under a new request key, unless `join` is set and an identical one is in flight. */
export function startCall(operation: string, input: unknown, join: boolean): Call {
  listen();
  const running = join ? joinable.get(identity(operation, input)) : undefined;
  if (running?.state.busy) return running;
  const call = new Call(view, operation, JSON.parse(JSON.stringify(input)), crypto.randomUUID());
  if (join) offerToJoin(call);
  call.submit();
  remember(call);
  view.changed();
  return call;
}

/** Picks up the runs that were started before this view opened. */
export async function attach(): Promise<void> {
  if (attached) return;
  attached = true;
  listen();
  for (let attempt = 0; attempt < ATTACH_ATTEMPTS; attempt++) {
    const runs = await bridge.runs().catch(() => null);
    if (runs) return runs.forEach(adoptEarlier);
    await backOff(attempt);
  }
}

function adoptEarlier(run: Run): void {
  let call = callOf(run);
  if (!call) {
    call = new Call(view, run.operation, run.input ?? null, run.request_key);
    calls.unshift(call);
    offerToJoin(call);
  }
  call.observe(run);
}

function listen(): void {
  if (listening) return;
  listening = true;
  onIfOffered("run", ({ run, event }) => {
    view.hostPushes = true;
    const call = callOf(run) ?? remember(new Call(view, run.operation, run.input ?? null, run.request_key));
    call.observe(run, event ? [event] : []);
  });
  onIfOffered("connection", ({ connected }) => {
    if (connected) for (const call of calls) call.catchUp();
  });
}

function callOf(run: Run): Call | undefined {
  return calls.find(
    (call) => call.run?.id === run.id || (call.key !== undefined && call.key === run.request_key),
  );
}

function remember(call: Call): Call {
  calls.push(call);
  if (calls.length > 2 * FINISHED_CALLS_KEPT) {
    calls = calls.filter((old, index) => old.state.busy || index >= calls.length - FINISHED_CALLS_KEPT);
  }
  return call;
}

function offerToJoin(call: Call): void {
  const id = identity(call.operation, call.state.input);
  if (joinable.get(id)?.state.busy) return;
  joinable.set(id, call);
  void call.ended.then(() => joinable.get(id) === call && joinable.delete(id));
}

function identity(operation: string, input: unknown): string {
  return canonical([operation, input]);
}
