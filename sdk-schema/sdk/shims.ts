// Runs before every built page, as a script of its own, and gives back what the sandbox takes from
// ordinary code: form submission and web storage.

type Submitter = HTMLButtonElement | HTMLInputElement;

const SINGLE_LINE = /^(text|search|url|tel|email|password|number|date|month|week|time|datetime-local)$/;

function isSubmitter(node: unknown): node is Submitter {
  return (
    (node instanceof HTMLButtonElement || node instanceof HTMLInputElement) &&
    /^(submit|image)$/.test(node.type)
  );
}

function isSingleLine(node: unknown): node is HTMLInputElement {
  return node instanceof HTMLInputElement && SINGLE_LINE.test(node.type);
}

/** The sandbox drops a submission before its `submit` event. This fires the event, and never navigates. */
function submit(form: HTMLFormElement, submitter: Submitter | null): void {
  if (!form.isConnected) return;
  if (!form.noValidate && !submitter?.formNoValidate && !form.reportValidity()) return;
  const proceed = form.dispatchEvent(
    new SubmitEvent("submit", { bubbles: true, cancelable: true, submitter }),
  );
  const method = submitter?.getAttribute("formmethod") ?? form.getAttribute("method");
  if (proceed && method?.toLowerCase() === "dialog") form.closest("dialog")?.close(submitter?.value);
}

/** Runs `act` in place of the event's default action: after the page's listeners, unless they prevent it. */
function replaceDefault(event: Event, act: () => void): void {
  const listening = new AbortController();
  const atLastStop = (seen: Event) => {
    if (seen !== event || !(event.cancelBubble || event.currentTarget === window)) return;
    listening.abort();
    if (event.defaultPrevented) return;
    event.preventDefault();
    act();
  };
  for (const node of event.composedPath())
    node.addEventListener(event.type, atLastStop, { signal: listening.signal });
}

addEventListener(
  "click",
  (event) => {
    const button = event.composedPath().find(isSubmitter);
    if (button?.form) replaceDefault(event, () => button.form && submit(button.form, button));
  },
  true,
);

// Enter clicks a form's submit button by itself. Without one, it submits a form of a single field.
addEventListener(
  "keypress",
  (event) => {
    const [field] = event.composedPath();
    if (event.key !== "Enter" || !isSingleLine(field) || !field.form) return;
    const { form } = field;
    const controls = [...form.elements];
    if (controls.some(isSubmitter) || controls.filter(isSingleLine).length > 1) return;
    replaceDefault(event, () => submit(form, null));
  },
  true,
);

HTMLFormElement.prototype.requestSubmit = function (submitter) {
  submit(this, isSubmitter(submitter) ? submitter : null);
};

/** Touching web storage throws in the sandbox. These stand in, and forget when the view closes. */
function forgetfulStorage(): Storage {
  const items: Record<string, string> = Object.create(null);
  const methods = {
    getItem: (key: string) => items[key] ?? null,
    setItem(key: string, value: unknown) {
      items[key] = String(value);
    },
    removeItem(key: string) {
      delete items[key];
    },
    clear() {
      for (const key in items) delete items[key];
    },
    key: (index: number) => Object.keys(items)[index] ?? null,
    get length() {
      return Object.keys(items).length;
    },
  };
  // Like the real one, it also offers its items as properties.
  return new Proxy(items, {
    get: (_items, key) => Reflect.get(key in methods ? methods : items, key),
    set: (_items, key, value) => Reflect.set(items, key, String(value)),
  }) as unknown as Storage;
}

for (const name of ["localStorage", "sessionStorage"]) {
  Object.defineProperty(window, name, { value: forgetfulStorage(), configurable: true });
}
