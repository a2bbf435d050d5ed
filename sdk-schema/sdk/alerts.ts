/** Where failures are shown: the page's `[data-alert]` element, or else a banner of the SDK's own. */

import { h } from "./dom";

type Source = "load" | "action";

const messages = new Map<Source, string>();
let banner: HTMLElement | undefined;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Shows a failure until the user's next action. */
export function showError(error: unknown): void {
  setAlert("action", messageOf(error));
}

export function setAlert(source: Source, message: string | null): void {
  if (message !== null) messages.set(source, message);
  else if (!messages.delete(source)) return;
  const element = document.querySelector<HTMLElement>("[data-alert]") ?? ownBanner();
  if (banner && banner !== element) banner.remove();
  element.role = "alert";
  element.textContent = [...messages.values()].join(" ");
  element.hidden = messages.size === 0;
}

function ownBanner(): HTMLElement {
  if (!banner) {
    banner = h("p");
    Object.assign(banner.style, {
      position: "fixed",
      inset: "auto 1rem 0",
      zIndex: "2147483647",
      padding: "0.75rem 1rem",
      borderRadius: "0.5rem",
      background: "#a3231b",
      color: "#fff",
      // It must never stand between the user and the control that tries again.
      pointerEvents: "none",
    });
  }
  if (!banner.isConnected) document.body.append(banner);
  return banner;
}
