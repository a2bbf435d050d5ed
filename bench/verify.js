// Times `opkit verify` on each template, beside an empty Playwright test in the same browser.
//
//   node bench/verify.js [--opkit PATH] [--rounds N]

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { chromium } from "playwright-core";
import { findBrowser, median } from "./common.js";

const TEMPLATES = ["notes", "calculator", "paper-reader", "file-analysis", "react", "task-surface"];
const PACKAGES = fileURLToPath(new URL("../node_modules", import.meta.url));
const EMPTY_TESTS = 20;
const { values: options } = parseArgs({
  options: {
    opkit: { type: "string", default: fileURLToPath(new URL("../target/release/opkit", import.meta.url)) },
    rounds: { type: "string", default: "3" },
  },
});
const folder = mkdtempSync(join(tmpdir(), "opkit-bench-"));

/** @param {string[]} args */
function opkit(...args) {
  const env = { ...process.env, OPKIT_HOME: join(folder, "home"), OPKIT_BROWSER: findBrowser() };
  return JSON.parse(
    execFileSync(resolve(options.opkit), [...args, "--json"], { cwd: folder, env, encoding: "utf8" }),
  );
}

/** The whole command, with its build and the browser's start. @param {string} template */
function verify(template) {
  const began = performance.now();
  /** @type {{ cases: { status: string }[] }} */
  const { cases } = opkit("verify", template);
  return { ms: performance.now() - began, cases: cases.filter(({ status }) => status === "passed").length };
}

/** The mean of a new context, a fill, a click and a close, without the browser's start. */
async function emptyTest() {
  const browser = await chromium.launch({ executablePath: findBrowser() });
  const began = performance.now();
  for (let test = 0; test < EMPTY_TESTS; test++) {
    const context = await browser.newContext();
    const page = await context.newPage();
    await page.setContent("<label>Note <input></label><button>Add</button>");
    await page.getByLabel("Note").fill("Buy milk");
    await page.getByRole("button").click();
    await context.close();
  }
  const mean = (performance.now() - began) / EMPTY_TESTS;
  await browser.close();
  return mean;
}

try {
  console.log(
    "| Template | Cases | Whole command | A case | An empty Playwright test |\n|---|---|---|---|---|",
  );
  for (const template of TEMPLATES) {
    opkit("new", template, "--template", template);
    if (template === "react") symlinkSync(PACKAGES, join(folder, template, "node_modules"));
    const rounds = [];
    while (rounds.length < Number(options.rounds))
      rounds.push({ ...verify(template), peer: await emptyTest() });
    const [ms = 0, cases = 0, peer = 0] = [
      median(rounds.map((round) => round.ms)),
      median(rounds.map((round) => round.cases)),
      median(rounds.map((round) => round.peer)),
    ];
    const cells = [
      template,
      cases,
      `${(ms / 1000).toFixed(1)} s`,
      `${(ms / cases).toFixed(0)} ms`,
      `${peer.toFixed(0)} ms`,
    ];
    console.log(`| ${cells.join(" | ")} |`);
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
