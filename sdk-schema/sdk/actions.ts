/** Event handlers that count once while they are pending, and whose failures reach the user. */

import { setAlert, showError } from "./alerts";
import { hasCode } from "./bridge";
import { repeats } from "./double-click";
import { isRecord } from "./json";

/** What DOM events and React's events have in common. */
interface UserEvent {
  type: string;
  currentTarget: EventTarget | null;
  preventDefault(): void;
}

/** A form's text values by field name. */
export type Fields<Name extends string = string> = Record<Name, string>;

/** For each control, what it is busy with. */
const pending = new WeakMap<Element, Set<string>>();

/**
 * Makes a listener of `handler`. A rejection is shown as an alert, and further clicks on the control
 * are ignored until it ends, unless the control has `data-repeats`.
 */
export function action<E extends UserEvent = Event>(
  handler: (event: E) => unknown,
): (event: E) => Promise<void> {
  return (event) => {
    // Plain JavaScript also calls it by hand, or from a timer.
    const control = event?.currentTarget;
    const guarded = control instanceof Element && event.type === "click" && !repeats(control);
    return guarded ? once(control, "", () => handler(event)) : attempt(() => handler(event));
  };
}

/**
 * Makes a `submit` listener, which ignores the same values while they are pending. With `clear`,
 * success resets the fields, but for those that the user has edited since.
 */
export function formAction<Name extends string = string>(
  handler: (fields: Fields<Name>, data: FormData) => unknown,
  { clear = false } = {},
): (event: UserEvent) => Promise<void> {
  return (event) => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const submit = ("nativeEvent" in event ? event.nativeEvent : event) as SubmitEvent;
    const data = new FormData(form, submit.submitter);
    const texts = [...data].map(([name, value]) => [name, typeof value === "string" ? value : value.name]);
    const clearUnedited = rememberFields(form);
    const work = async () => {
      const outcome = await handler(Object.fromEntries(texts), data);
      if (clear && !isUnsuccessfulRun(outcome)) clearUnedited();
    };
    return repeats(form) ? attempt(work) : once(form, JSON.stringify(texts), work);
  };
}

/** `operation(name).start()` resolves however its run ends. */
function isUnsuccessfulRun(outcome: unknown): boolean {
  return isRecord(outcome) && "busy" in outcome && "run" in outcome && outcome.status !== "completed";
}

async function once(control: Element, task: string, work: () => unknown): Promise<void> {
  const tasks = pending.get(control) ?? new Set();
  if (tasks.has(task)) return;
  pending.set(control, tasks.add(task));
  // Not `disabled`, which would take the keyboard focus away.
  control.ariaBusy = "true";
  await attempt(work);
  tasks.delete(task);
  if (tasks.size === 0) control.ariaBusy = null;
}

async function attempt(work: () => unknown): Promise<void> {
  setAlert("action", null);
  try {
    await work();
  } catch (error) {
    if (hasCode(error, "cancelled")) return;
    showError(error);
    // A mistake in the page's own code must also reach `opkit dev` and `opkit verify`.
    if (error instanceof TypeError || error instanceof ReferenceError) reportError(error);
  }
}

/** Returns a function that resets those fields which still hold what they hold now. */
function rememberFields(form: HTMLFormElement): () => void {
  const fields = [...form.querySelectorAll<HTMLInputElement | HTMLTextAreaElement>("input, textarea")];
  const sent = fields.map((field) => field.value);
  return () => {
    const unedited = fields.filter((field, index) => field.value === sent[index]);
    if (unedited.length === fields.length) HTMLFormElement.prototype.reset.call(form);
    else for (const field of unedited) field.value = field.defaultValue;
  };
}
