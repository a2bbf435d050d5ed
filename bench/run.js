// Times opkit beside Vite, with esbuild for reference, and prints a Markdown table for each app.
//
//   node bench/run.js [--opkit PATH] [--rounds N] [small] [charts] [large]

import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { generate, SHAPES } from "./apps.js";
import { launch } from "./browser.js";
import { findBrowser, median } from "./common.js";
import { build, develop, emptyCaches, scripts } from "./measure.js";
import { tools } from "./tools.js";

const SAVES_PER_ROUND = 5;
const repository = fileURLToPath(new URL("..", import.meta.url));
const { values: options, positionals: wanted } = parseArgs({
  allowPositionals: true,
  options: {
    opkit: { type: "string", default: join(repository, "target/release/opkit") },
    rounds: { type: "string", default: "5" },
  },
});
const packages = realpathSync(join(repository, "node_modules"));
const compared = tools(resolve(options.opkit), packages);

/** Each measure's label, its unit, and the least that Vite's figure divided by opkit's should be. */
const MEASURES = /** @type {const} */ ({
  firstBuild: ["First build, empty caches", "ms", 2],
  build: ["Build after an edit", "ms", 2],
  size: ["JavaScript", "kB", 1 / 1.05],
  firstStart: ["Dev start to drawn, empty caches", "ms", undefined],
  start: ["Dev start to drawn", "ms", 2],
  update: ["Save to drawn", "ms", 2],
  memory: ["Dev memory", "MB", 2],
});

/**
 * The tools take turns within each round, so that a passing load hits them alike.
 * @param {string} folder
 * @param {ReturnType<typeof launch>} browser
 */
async function measure(folder, browser) {
  /** @type {Record<string, number[]>} */
  const samples = {};
  /** @type {(tool: { name: string }, measure: keyof typeof MEASURES, ...values: number[]) => void} */
  const note = ({ name }, measure, ...values) => {
    samples[`${name} ${measure}`] = [...(samples[`${name} ${measure}`] ?? []), ...values];
  };
  const rounds = Array.from({ length: Number(options.rounds) }, () => compared).flat();
  for (const tool of rounds) {
    emptyCaches(tool, folder);
    note(tool, "firstBuild", build(tool, folder));
    note(tool, "build", build(tool, folder), build(tool, folder));
    note(tool, "size", scripts(tool, folder).length / 1000);
  }
  for (const tool of compared.filter(({ dev }) => dev)) {
    emptyCaches(tool, folder);
    note(tool, "firstStart", (await develop(tool, folder, browser, 0)).start);
  }
  for (const tool of rounds.filter(({ dev }) => dev)) {
    const { start, updates, memory } = await develop(tool, folder, browser, SAVES_PER_ROUND);
    note(tool, "start", start);
    note(tool, "update", ...updates);
    note(tool, "memory", memory);
  }
  return samples;
}

/**
 * Prints the table, and returns whether every target is met.
 * @param {string} title
 * @param {Record<string, number[]>} samples
 */
function report(title, samples) {
  console.log(
    `\n| ${title} | ${compared.map(({ name }) => name).join(" | ")} | Vite / opkit |\n|---|--:|--:|--:|--:|`,
  );
  const verdicts = Object.entries(MEASURES).map(([measure, [label, unit, target = 0]]) => {
    const medians = compared.map(({ name }) => median(samples[`${name} ${measure}`]));
    const cells = medians.map((value) =>
      value === undefined ? "" : `${value.toFixed(value < 100 ? 1 : 0)} ${unit}`,
    );
    const ratio = medians[1] / medians[0];
    console.log(
      `| ${label} | ${cells.join(" | ")} | ${ratio.toFixed(2)}${ratio < target ? " (missed)" : ""} |`,
    );
    return ratio >= target;
  });
  return verdicts.every(Boolean);
}

const scratch = mkdtempSync(join(tmpdir(), "opkit-bench-"));
const browser = launch(findBrowser(), join(scratch, "profile"));
try {
  console.log(`Medians of ${options.rounds} rounds on ${availableParallelism()} cores.`);
  for (const shape of SHAPES.filter(({ name }) => wanted.length === 0 || wanted.includes(name))) {
    const folder = join(scratch, shape.name);
    generate(folder, shape, packages);
    if (!report(`${shape.name}, ${shape.modules} modules`, await measure(folder, browser)))
      process.exitCode = 1;
  }
} finally {
  await browser.close();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
}
