import { execFileSync } from "node:child_process";

/** @param {number[]} [samples] */
export const median = (samples = []) => samples.toSorted((a, b) => a - b)[samples.length >> 1];

export function findBrowser() {
  const lookUp = "command -v chromium-headless-shell || command -v chromium || command -v google-chrome";
  return process.env.OPKIT_BROWSER ?? execFileSync("sh", ["-c", lookUp], { encoding: "utf8" }).trim();
}
