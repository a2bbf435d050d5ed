// What a view says, outside the frame, when the app is not simply there.

import { button, RECONNECTING, SIGNED_OUT } from "../lib/dom.js";

/** @import { Message } from "../lib/dom.js" */

/**
 * Also shown as `data-view` on `<html>`, for tools that wait on a view.
 * @typedef {"opening" | "connected" | "disconnected" | "stale" | "left" | "closed" | "failed"} Phase
 */

/**
 * @param {Phase} phase
 * @param {import("../lib/api.js").HostError | null} refusal why the host will not show the app
 * @param {() => void} reopen
 * @returns {Message | null}
 */
export function noticeFor(phase, refusal, reopen) {
  switch (phase) {
    case "disconnected":
      return RECONNECTING;
    case "stale":
      return {
        icon: "refresh-cw",
        title: "This app has been updated.",
        detail: "Reopen it to keep working; this view can no longer save.",
        action: button("Reopen", reopen, { kind: "primary" }),
      };
    case "left":
      return {
        icon: "unplug",
        tone: "warning",
        title: "The app left its page.",
        detail: "What it shows now cannot reach your data.",
        action: button("Back to the app", reopen),
      };
    case "closed":
      if (refusal?.status === 401) return SIGNED_OUT;
      return {
        icon: "power-off",
        title: refusal?.code === "disabled" ? "This app is disabled" : "This app is not installed",
        detail: "It opens here again as soon as it is back.",
      };
    case "failed":
      return {
        icon: "triangle-alert",
        tone: "danger",
        title: "The app failed to open",
        detail: refusal?.message,
        action: button("Retry", reopen, { kind: "primary" }),
      };
    default:
      return null;
  }
}

/**
 * The page works while its Python packages are installed, so this is never more than a banner.
 * @param {import("../lib/types.js").Application["preparation"] | undefined} preparation
 * @param {() => void} retry
 * @returns {Message | null}
 */
export function preparationNotice(preparation, retry) {
  if (!preparation) return null;
  const detail = preparation.message;
  if (preparation.status === "preparing") {
    return { icon: "loader-circle", title: "Preparing this app…", detail };
  }
  const action = button("Retry", retry);
  return { icon: "triangle-alert", tone: "danger", title: "Preparing failed.", detail, action };
}
