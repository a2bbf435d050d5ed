/** Stand-ins for `alert`, `confirm` and `prompt`, which the sandbox blocks. Style them as `dialog`. */

import { h } from "./dom";

export interface DialogOptions {
  /** The label of the button that agrees. A verb, such as "Delete", is clearer than the default "OK". */
  ok?: string;
}

export async function alert(message: string, { ok = "OK" }: DialogOptions = {}): Promise<void> {
  await show(message, ok, { cancellable: false });
}

/** Resolves with `false` on Cancel or Escape. */
export function confirm(message: string, { ok = "OK" }: DialogOptions = {}): Promise<boolean> {
  return show(message, ok, { cancellable: true });
}

/** Resolves with `null` on Cancel or Escape. */
export async function prompt(
  message: string,
  value = "",
  { ok = "OK" }: DialogOptions = {},
): Promise<string | null> {
  const field = h("input", { value, ariaLabel: message });
  return (await show(message, ok, { cancellable: true, field })) ? field.value : null;
}

function show(
  message: string,
  ok: string,
  { cancellable, field }: { cancellable: boolean; field?: HTMLInputElement },
): Promise<boolean> {
  return new Promise((resolve) => {
    const finish = (agreed: boolean) => {
      dialog.close();
      dialog.remove();
      resolve(agreed);
    };
    const dialog = h(
      "dialog",
      { ariaLabel: message, onclose: () => finish(false) },
      h("p", {}, message),
      field,
      h(
        "footer",
        {},
        cancellable && h("button", { type: "button", onclick: () => finish(false) }, "Cancel"),
        " ",
        h("button", { type: "button", className: "primary", onclick: () => finish(true) }, ok),
      ),
    );
    field?.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      // Otherwise the same key press clicks the button that gets the focus back.
      event.preventDefault();
      finish(true);
    });
    document.body.append(dialog);
    dialog.showModal();
    field?.select();
  });
}
