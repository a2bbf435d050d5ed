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
    const button = event.target instanceof Element ? event.target.closest(BUTTON) : null;
    const onButton = button !== null && !repeats(button);
    if (event.detail === 1) beganOnButton = onButton;
    if (event.detail > 1 && (beganOnButton || onButton)) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  },
  true,
);
