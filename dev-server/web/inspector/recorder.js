// Runs inside the app's page and reports what a person does there as scenario steps.
// It is linked with the harness's own DOM modules, so a target means here what it will in `verify`.

import { findAll } from "../../../test-harness/web/dom/locate.js";
import { isChecked, isControl, isField, nameOf, roleOf } from "../../../test-harness/web/dom/roles.js";
import { blocks } from "../../../test-harness/web/dom/text.js";

/** @import { Purpose, Target } from "../../../test-harness/web/dom/locate.js" */

const ROWS = "li, tr, article, fieldset, dialog, [role=row], [role=listitem], [role=dialog]";
const EDITING_SHORTCUTS = /^(a|c|v|x|y|z|Backspace|Delete|Home|End|Arrow.*)$/i;
const COMMAND_KEYS = /^(.|Enter|Escape|Backspace|Delete|Home|End|Page(Up|Down)|Arrow.*|F\d+)$/;
const LOOK_AFTER_MS = 80;

const inspector = /** @type {HTMLScriptElement & { port: MessagePort }} */ (document.currentScript).port;
const stopped = new AbortController();
/** The field whose text the last step holds. @type {{ element: Element, target: Target } | null} */
let typing = null;
/** Whether the key that is down was recorded, so that the click it causes is not. */
let keyRecorded = false;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let lookTimer;

/**
 * The plainest target that finds this element and no other.
 * @param {Element} element
 * @param {Purpose} purpose
 * @returns {Target}
 */
function targetOf(element, purpose) {
  const role = roleOf(element) || undefined;
  const name = nameOf(element) || (isControl(element) ? undefined : blocks(element)[0]?.text);
  const row = element.parentElement?.closest(ROWS);
  const rowTexts = (row ? blocks(row) : []).flatMap(({ field, text }) =>
    field ? [] : text.replace(name ?? "", "").trim() || [],
  );
  const query = role || name ? { role, name } : { css: element.localName };
  const byTag = { css: element.localName };
  /** @type {(Target | undefined)[]} */
  const candidates = [
    name,
    query,
    ...rowTexts.map((text) => ({ ...query, within: text })),
    element.id ? { css: `#${CSS.escape(element.id)}` } : undefined,
    { ...query, nth: findAll(query, purpose).indexOf(element) },
  ];
  const fitting = candidates.find((target) => {
    const found = target ? findAll(target, purpose) : [];
    return found.length === 1 && found[0] === element;
  });
  return fitting ?? { ...byTag, nth: Math.max(0, findAll(byTag, purpose).indexOf(element)) };
}

function look() {
  clearTimeout(lookTimer);
  lookTimer = undefined;
  const lines = blocks(document.body).map(({ text, field }) => ({ text, field }));
  inspector.postMessage({ type: "page", lines });
}

/** The page is reported first: it still shows what the step before led to. @param {object} step */
function record(step) {
  look();
  typing = null;
  inspector.postMessage({ type: "step", step });
}

/**
 * Hears only what a person did, before the page can react to it.
 * @template {keyof WindowEventMap} Type
 * @param {Type} type
 * @param {(element: Element, event: WindowEventMap[Type]) => unknown} heard
 */
function onInput(type, heard) {
  /** @param {WindowEventMap[Type]} event */
  const listener = (event) => {
    const [element] = event.composedPath();
    if (element instanceof Element && (event.isTrusted || type === "input")) heard(element, event);
  };
  addEventListener(type, listener, { capture: true, signal: stopped.signal });
}

onInput("input", async (element, event) => {
  if (element instanceof HTMLSelectElement) {
    record({ select: targetOf(element, "select"), with: element.selectedOptions[0]?.label ?? "" });
  } else if (element instanceof HTMLInputElement && element.files?.[0]) {
    const file = element.files[0];
    const path = `uploads/${file.name}`;
    record({ upload: targetOf(element, "upload"), with: path });
    inspector.postMessage({ type: "file", path, text: await file.text() });
  } else if (isField(element) && event.isTrusted) {
    // This Enter was a line break in the text after all.
    if (keyRecorded && /** @type {InputEvent} */ (event).inputType?.startsWith("insert")) {
      inspector.postMessage({ type: "retract" });
    }
    keyRecorded = false;
    const text =
      "value" in element
        ? String(element.value)
        : blocks(element)
            .map((block) => block.text)
            .join("\n");
    const target = typing?.element === element ? typing.target : targetOf(element, "fill");
    if (typing?.element === element)
      inspector.postMessage({ type: "step", step: { fill: target, with: text } });
    else record({ fill: target, with: text });
    typing = { element, target };
  }
});

onInput("click", (element, event) => {
  const path = event.composedPath().filter((node) => node instanceof Element);
  const control = path.find(isControl);
  // A label passes its click on to its control, and that click is the one to record.
  const forwarded = !control && element.closest("label")?.control;
  const pointed = path.findLast((node) => getComputedStyle(node).cursor === "pointer");
  const clicked = control ?? pointed;
  if (!clicked || forwarded || keyRecorded || isField(clicked) || clicked.matches("[type=file]")) return;
  const toggles = isChecked(clicked) !== null && roleOf(clicked) !== "radio" && roleOf(clicked) !== "tab";
  record({ click: targetOf(clicked, "click"), repeats: toggles || undefined });
});

onInput("keydown", (element, { key, ctrlKey, altKey, metaKey, shiftKey, isComposing }) => {
  keyRecorded = false;
  const chord = ctrlKey || metaKey;
  const edits =
    isField(element) && (chord ? EDITING_SHORTCUTS.test(key) : key !== "Enter" && key !== "Escape");
  const clicks = isControl(element) && !isField(element) && !chord && (key === "Enter" || key === " ");
  if (isComposing || edits || clicks || !COMMAND_KEYS.test(key)) return;
  const held = [
    ctrlKey && "Control",
    altKey && "Alt",
    metaKey && "Meta",
    shiftKey && key.length > 1 && "Shift",
  ];
  record({ press: [...held.filter(Boolean), key === " " ? "Space" : key].join("+") });
  keyRecorded = true;
});

for (const type of /** @type {const} */ (["keyup", "pointerdown"])) {
  onInput(type, () => {
    keyRecorded = false;
  });
}

const changes = new MutationObserver(() => {
  lookTimer ??= setTimeout(look, LOOK_AFTER_MS);
});
changes.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
if (document.body) look();

// The inspector's only message is the request to stop.
inspector.onmessage = () => {
  stopped.abort();
  changes.disconnect();
  look();
  inspector.postMessage({ type: "stopped" });
};
