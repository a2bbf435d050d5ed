import { action, confirm, createStore, find } from "@opkit/sdk";

const DEFAULTS = { name: "", font: "serif", size: 16, paper: "white", justify: false };
type Settings = typeof DEFAULTS;

const store = createStore({ settings: DEFAULTS });
const form = find<HTMLFormElement>("form");
const status = find("#status");
const control = (name: string) => form.elements.namedItem(name) as HTMLInputElement;

/** What the user changed and the store does not have yet. It wins over what is stored. */
let unsaved: Partial<Settings> = {};
let timer: number | undefined;

function show() {
  const settings = { ...DEFAULTS, ...store.get()?.settings, ...unsaved };
  for (const [name, value] of Object.entries(settings)) {
    if (typeof value === "boolean") control(name).checked = value;
    else if (control(name).value !== String(value)) control(name).value = String(value);
  }
  const preview = find("#preview");
  preview.textContent = `Good evening, ${settings.name || "reader"}. This is ${settings.size} px type.`;
  preview.className = settings.paper;
  preview.style.font = `${settings.size}px ${settings.font}`;
  preview.style.textAlign = settings.justify ? "justify" : "start";
}

function schedule(delay: number) {
  clearTimeout(timer);
  timer = setTimeout(flush, delay);
}

async function flush() {
  const sending = unsaved;
  try {
    await store.update((state) => {
      Object.assign(state.settings, sending);
    });
  } catch {
    status.textContent = "Could not save. Trying again…";
    schedule(2000);
    return;
  }
  if (unsaved !== sending) return;
  unsaved = {};
  status.textContent = "All changes saved";
  show();
}

function change(changes: Partial<Settings>, delay: number) {
  unsaved = { ...unsaved, ...changes };
  status.textContent = "Saving…";
  show();
  schedule(delay);
}

function read(input: HTMLInputElement) {
  if (input.type === "checkbox") return input.checked;
  return input.type === "range" ? input.valueAsNumber : input.value;
}

form.addEventListener("input", ({ target }) => {
  const input = target as HTMLInputElement;
  change({ [input.name]: read(input) }, 600);
});
form.addEventListener("submit", (event) => event.preventDefault());

find("#reset").onclick = action(async () => {
  if (await confirm("Put every setting back to its default?", { ok: "Restore" })) change(DEFAULTS, 0);
});

store.subscribe(() => {
  find<HTMLFieldSetElement>("#all").disabled = false;
  show();
});
