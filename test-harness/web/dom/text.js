// What a person can read on the page.

const PARKED_PX = -5000;
const TEXTLESS_INPUTS = ["checkbox", "radio", "file", "hidden", "image", "password", "range", "color"];

/** @param {string | null | undefined} text */
export function squeeze(text) {
  return (text ?? "").replace(/\s+/g, " ").trim();
}

/**
 * The children as they are drawn: through shadow roots and slots, and not into a closed disclosure.
 * @param {Node} node
 * @returns {Node[]}
 */
export function drawnChildren(node) {
  if (node instanceof HTMLDetailsElement && !node.open) return [...node.querySelectorAll(":scope > summary")];
  if (node instanceof HTMLSlotElement && node.assignedNodes().length) return node.assignedNodes();
  return [...((node instanceof Element && node.shadowRoot) || node).childNodes];
}

/**
 * @param {Node} root
 * @param {Element[]} found
 */
export function descendants(root, found = []) {
  for (const child of drawnChildren(root)) {
    if (!(child instanceof Element)) continue;
    found.push(child);
    descendants(child, found);
  }
  return found;
}

/**
 * @param {Element} element
 * @returns {boolean}
 */
export function isVisible(element) {
  if (!element.checkVisibility({ visibilityProperty: true })) {
    return getComputedStyle(element).display === "contents" && [...element.children].some(isVisible);
  }
  const { width, height } = element.getBoundingClientRect();
  return width > 0 || height > 0;
}

/**
 * The text that a field shows, or null for any other element.
 * @param {Element} element
 */
export function fieldValue(element) {
  if (element instanceof HTMLTextAreaElement) return element.value;
  if (element instanceof HTMLInputElement) return TEXTLESS_INPUTS.includes(element.type) ? "" : element.value;
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map((o) => o.label).join(" ");
  return null;
}

/**
 * The visible text, a block at a time, as it was written (`innerText` would apply `text-transform`).
 * @param {Element} root
 * @param {boolean} [skipFaded] leaves out what is fully transparent and not fading in
 * @returns {{text: string, element: Element, field: boolean}[]}
 */
export function blocks(root, skipFaded = false) {
  /** @type {{text: string, element: Element, field: boolean}[]} */
  const found = [];
  let pending = "";
  let owner = root;
  const flush = () => {
    if (pending.trim()) found.push({ text: squeeze(pending), element: owner, field: false });
    pending = "";
  };
  /** @param {Element} element */
  const visit = (element) => {
    const style = getComputedStyle(element);
    if (style.display === "none" || element.matches("script, style, noscript, title")) return;
    // Charts measure their labels in an element that is parked far off the page.
    if (style.position !== "static" && [style.top, style.left].some((edge) => parseFloat(edge) < PARKED_PX))
      return;
    if (skipFaded && style.opacity === "0" && !element.getAnimations().length) return;
    const shown = style.visibility === "visible";
    const value = fieldValue(element);
    const breaks =
      value !== null || element.matches("br, button") || !/^(inline|contents)/.test(style.display);
    if (breaks) flush();
    if (value !== null) {
      if (shown && value.trim()) found.push({ text: squeeze(value), element, field: true });
      return;
    }
    const keepsLines = style.whiteSpace.startsWith("pre");
    for (const child of drawnChildren(element)) {
      if (child instanceof Element) visit(child);
      if (!(child instanceof Text) || !shown) continue;
      for (const [index, part] of (keepsLines ? child.data.split("\n") : [child.data]).entries()) {
        if (index) flush();
        if (!pending.trim()) owner = element;
        pending += part;
      }
    }
    if (breaks) flush();
  };
  visit(root);
  flush();
  return found;
}

/** @param {Element} root */
export function visibleText(root) {
  return blocks(root)
    .map((block) => block.text)
    .join(" ");
}

/**
 * How often the text shows, as written or else as styled.
 * @param {Element} root
 * @param {string} text
 */
export function occurrences(root, text) {
  /** @param {string} haystack */
  const count = (haystack) => haystack.split(squeeze(text)).length - 1;
  const written = visibleText(root);
  const mayBeStyled =
    root instanceof HTMLElement && written.toLowerCase().includes(squeeze(text).toLowerCase());
  // biome-ignore lint/performance/useDomNodeTextContent: the text as styled is what is wanted
  return count(written) || (mayBeStyled ? count(squeeze(root.innerText)) : 0);
}
