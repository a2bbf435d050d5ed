/**
 * Makes a double click on a button count once. Guarding each handler is not enough: after a fast
 * reply the second click lands on whatever took the button's place, such as the next row's Delete.
 */

const BUTTON = "button, [role=button], [role=menuitem], input:is([type=submit], [type=button], [type=image])";

/** Whether this control, or something around it, says that each click is meant. */
export function repeats(control: Element): boolean {
  return control.closest("[data-repeats]") !== null;
}

let beganOnButton = false;

addEventListener(
  "click",
  (event) => {
    // The path, since the target of a click inside a shadow root is only its host.
    const path = event.composedPath().filter((node) => node instanceof Element);
    const onButton = path.some((node) => node.matches(BUTTON)) && !path.some(repeats);
    if (event.detail === 1) beganOnButton = onButton;
    if (event.detail > 1 && (beganOnButton || onButton)) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  },
  true,
);
