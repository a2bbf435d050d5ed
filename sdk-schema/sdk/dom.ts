/** Enough DOM for a page without a framework. Strings always become text, never markup. */

type Child = Node | string | number | false | null | undefined;
type Tags = HTMLElementTagNameMap;
type Properties<E> = Partial<Omit<E, "innerHTML" | "outerHTML" | "style">>;
type Attributes = {
  [name in "class" | "for" | `aria-${string}` | `data-${string}`]?: string | number | boolean | null;
};

/** The element that `selector` names. It throws when there is none, rather than fail later on `null`. */
export function find<E extends Element = HTMLElement>(selector: string, within: ParentNode = document): E {
  const element = within.querySelector<E>(selector);
  if (!element) throw new ReferenceError(`No element matches ${selector}.`);
  return element;
}

/** Makes an element: `h("button", { className: "quiet", onclick }, "Delete")`. */
export function h<T extends keyof Tags>(
  tag: T,
  properties: Properties<Tags[T]> & Attributes = {},
  ...children: Child[]
): Tags[T] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) set(element, name, value);
  for (const child of children) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(String(child));
  }
  return element;
}

/** A property if the element has one that can be set, and else an attribute. */
function set(element: Element, name: string, value: unknown): void {
  const key = /^on[A-Z]/.test(name) ? name.toLowerCase() : name;
  if ((key in element || value instanceof Object) && Reflect.set(element, key, value)) return;
  if (value instanceof Object) throw new TypeError(`<${element.localName}> cannot be given a \`${name}\`.`);
  if (value === null || value === undefined) return;
  // ARIA spells its booleans out, and HTML goes by presence.
  if (typeof value === "boolean" && !key.startsWith("aria-")) element.toggleAttribute(key, value);
  else element.setAttribute(key, String(value));
}

const drawnFrom = new WeakMap<Element, string>();

/**
 * Shows one row for each item. Rows of unchanged items stay as they are, with their focus and
 * half-typed text, so all that `draw` shows must come from its item.
 */
export function renderList<T>(list: Element, items: readonly T[], draw: (item: T) => Element): void {
  const unused = new Map<string | undefined, Element[]>();
  for (const row of list.children) {
    const alike = unused.get(drawnFrom.get(row)) ?? [];
    unused.set(drawnFrom.get(row), alike);
    alike.push(row);
  }
  const rows = items.map((item) => {
    const source = JSON.stringify(item);
    const row = unused.get(source)?.shift() ?? draw(item);
    drawnFrom.set(row, source);
    return row;
  });

  const focused = document.activeElement;
  const focusedAt = [...list.children].findIndex((row) => row.contains(focused));
  for (const row of [...unused.values()].flat()) row.remove();
  let next = list.firstElementChild;
  for (const row of rows) {
    if (row === next) next = row.nextElementSibling;
    else list.insertBefore(row, next);
  }
  if (focusedAt >= 0 && document.activeElement !== focused)
    keepPlace(focused, rows[focusedAt] ?? rows.at(-1));
}

/** The row takes the focus, not its button: a second Enter must not delete the next item too. */
function keepPlace(focused: Element | null, row: Element | undefined): void {
  const target = focused?.isConnected ? focused : row;
  if (!(target instanceof HTMLElement)) return;
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}
