// Fields for a JSON Schema. What has no fitting field is typed as JSON; the host does the validating.

import { HostError } from "/shell/lib/api.js";
import { h } from "/shell/lib/dom.js";
import { field } from "/shell/lib/forms.js";

/** @typedef {Record<string, any>} Schema */
/** `read` gives undefined for what was left out. @typedef {{ element: HTMLElement, read: () => unknown }} Editor */
/** @typedef {{ label: string, schema: Schema, value: any, required: boolean, root: Schema, depth: number }} Slot */

/** Objects nested deeper than this, as a recursive schema's are, are typed as JSON. */
const MAX_DEPTH = 3;
const MAX_REFERENCES = 16;
const ONE_LINE_LENGTH = 200;

/**
 * @param {string} text
 * @param {string} what
 */
export function parseJson(text, what) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new HostError("invalid-argument", `${what} is not JSON: ${/** @type {Error} */ (error).message}`);
  }
}

/**
 * An editor for a whole value, filled in from the schema's first example.
 * @param {string} label
 * @param {unknown} schema
 * @param {unknown} [fallback] what to begin with if the schema suggests nothing
 */
export function schemaEditor(label, schema, fallback) {
  const root = Object(schema);
  const suggested = suggestion(resolve(root, root));
  return editor({ label, schema: root, value: suggested ?? fallback, required: true, root, depth: 0 });
}

/** @param {Schema} schema */
const suggestion = (schema) => schema.default ?? schema.examples?.[0];

/**
 * Follows `#/…` references.
 * @param {Schema} schema
 * @param {Schema} root
 */
function resolve(schema, root) {
  let resolved = schema;
  for (let hops = 0; hops < MAX_REFERENCES && resolved.$ref?.startsWith("#/"); hops += 1) {
    const { $ref, ...rest } = resolved;
    let target = root;
    for (const key of decodeURIComponent($ref).split("/").slice(1)) {
      target = target?.[key.replaceAll("~1", "/").replaceAll("~0", "~")];
    }
    resolved = { ...target, ...rest };
  }
  return resolved;
}

/**
 * @param {Slot} given
 * @returns {Editor}
 */
function editor(given) {
  const schema = resolve(Object(given.schema), given.root);
  const slot = { ...given, schema, value: given.value ?? (given.required ? suggestion(schema) : undefined) };
  if (schema.properties && slot.depth < MAX_DEPTH) return objectEditor(slot);

  const { control, read } = controlFor(slot);
  const help = [!slot.required && "Optional.", schema.description].filter(Boolean).join(" ");
  return { element: field(schema.title ?? slot.label, control, help), read };
}

/**
 * @param {Slot} slot
 * @returns {{ control: HTMLElement, read: () => unknown }}
 */
function controlFor({ label, schema, value, required }) {
  const placeholder = schema.default === undefined ? undefined : JSON.stringify(schema.default);
  /** @type {unknown[] | undefined} */
  const choices =
    schema.enum ??
    ("const" in schema ? [schema.const] : schema.type === "boolean" ? [false, true] : undefined);

  if (choices) {
    const options = choices.map((each, index) => {
      const text = typeof each === "string" ? each : JSON.stringify(each);
      return h("option", { value: index, selected: each === value }, text);
    });
    const control = h("select", {}, !required && h("option", { value: -1 }, "(left out)"), ...options);
    return { control, read: () => choices[Number(control.value)] };
  }
  if (schema.type === "number" || schema.type === "integer") {
    const step = schema.type === "integer" ? 1 : "any";
    const control = h("input", { type: "number", step, value, required, placeholder });
    return { control, read: () => (control.value ? control.valueAsNumber : undefined) };
  }
  if (schema.type === "string") {
    const short = schema.format || schema.pattern || schema.maxLength <= ONE_LINE_LENGTH;
    const control = short ? h("input", { placeholder }) : h("textarea", { rows: 2, placeholder });
    control.value = value ?? "";
    return { control, read: () => (control.value || required ? control.value : undefined) };
  }
  const control = h("textarea", { class: "code", rows: 3, placeholder: placeholder ?? "JSON", required });
  control.spellcheck = false;
  control.value = JSON.stringify(value, null, 2) ?? "";
  return { control, read: () => (control.value.trim() ? parseJson(control.value, label) : undefined) };
}

/**
 * @param {Slot} slot
 * @returns {Editor}
 */
function objectEditor({ label, schema, value, required, root, depth }) {
  const members = Object.entries(schema.properties).map(([name, member]) => {
    // Nothing inside an optional object is required until the object is there.
    const needed = required && Boolean(schema.required?.includes(name));
    const slot = { label: name, schema: member, value: value?.[name], required: needed };
    return { name, ...editor({ ...slot, root, depth: depth + 1 }) };
  });
  const fields = members.map(({ element }) => element);
  return {
    element: depth
      ? h("fieldset", { class: "stack" }, h("legend", {}, schema.title ?? label), ...fields)
      : h("div", { class: "stack" }, ...fields),
    read() {
      const entries = members.map(({ name, read }) => [name, read()]);
      const given = entries.filter(([, member]) => member !== undefined);
      return required || given.length > 0 ? Object.fromEntries(given) : undefined;
    },
  };
}
