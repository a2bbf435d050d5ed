// A page may move or redraw between the finding of a target and the click's arrival. This keeps such
// a click from whatever is there by then, and tells that it missed, so that it can be made again.

/**
 * @template {{ x?: number, y?: number }} Readied
 * @param {Readied} readied
 * @returns {Readied}
 */
// biome-ignore lint/correctness/noUnusedVariables: `Page::click` appends the call
function guardClick(readied) {
  if (readied.x === undefined || readied.y === undefined) return readied;
  const target = document.elementFromPoint(readied.x, readied.y);
  const guarding = new AbortController();
  let pressed = false;
  let landed = false;
  /** @param {Event} event */
  const judge = (event) => {
    const isOnTarget = target !== null && event.composedPath().includes(target);
    if (event.type === "pointerdown") pressed = isOnTarget;
    if (event.type === "pointerup") landed = pressed && isOnTarget;
    if (landed || (pressed && isOnTarget)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    addEventListener(type, judge, { capture: true, signal: guarding.signal });
  }
  Reflect.set(window, Symbol.for("opkit.missed"), () => {
    guarding.abort();
    return !landed;
  });
  return readied;
}
