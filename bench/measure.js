// One measurement each: a build, the size of its output, a session of a dev server.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { edit } from "./apps.js";
import { OPKIT_HOME } from "./tools.js";

/** @import { Tool } from "./tools.js" */

/** Between saves, for the browser and the server to come to rest as they do while a person types. */
const REST_MS = 150;

const now = () => performance.timeOrigin + performance.now();
let version = 0;

/** @param {string} folder */
const inApp = (folder) => ({
  cwd: folder,
  env: { ...process.env, OPKIT_HOME: join(folder, OPKIT_HOME), NO_COLOR: "1" },
});

/** @param {string} folder */
function save(folder) {
  version += 1;
  edit(folder, version);
}

/**
 * @param {Tool} tool
 * @param {string} folder
 */
export function emptyCaches(tool, folder) {
  for (const path of [...tool.caches, tool.output])
    rmSync(join(folder, path), { recursive: true, force: true });
}

/**
 * Edits one source, and gives the milliseconds from starting the build to its exit.
 * @param {Tool} tool
 * @param {string} folder
 */
export function build(tool, folder) {
  save(folder);
  const [program, ...parameters] = tool.build;
  const started = now();
  const { status, stderr, error } = spawnSync(program, parameters, inApp(folder));
  const elapsed = now() - started;
  if (status !== 0) throw new Error(`${tool.name} failed: ${error ?? stderr}`);
  if (!scripts(tool, folder).includes(`Version ${version}`)) throw new Error(`${tool.name} missed the edit`);
  return elapsed;
}

/**
 * All the JavaScript of the last build, that of the page itself included.
 * @param {Tool} tool
 * @param {string} folder
 */
export function scripts(tool, folder) {
  const output = join(folder, tool.output);
  const files = readdirSync(output, { recursive: true, encoding: "utf8" }).filter((path) =>
    /\.(js|html)$/.test(path),
  );
  return Buffer.concat(files.map((path) => readFileSync(join(output, path))));
}

/** The resident memory of a process and its descendants, in megabytes. @param {number} root */
function residentMemory(root) {
  const table = execFileSync("ps", ["-A", "-o", "pid=,ppid=,rss="], { encoding: "utf8" });
  const rows = table
    .trim()
    .split("\n")
    .map((row) => row.trim().split(/\s+/).map(Number));
  const family = new Set([root]);
  for (const member of family) {
    for (const [pid, parent] of rows) if (parent === member) family.add(pid);
  }
  return rows.reduce((sum, [pid, , kilobytes]) => sum + (family.has(pid) ? kilobytes / 1024 : 0), 0);
}

/**
 * Starts the dev server, opens its address as soon as it is printed, and saves `saves` times.
 * @param {Tool} tool
 * @param {string} folder
 * @param {ReturnType<typeof import("./browser.js").launch>} browser
 * @param {number} saves
 */
export async function develop(tool, folder, browser, saves) {
  const [program, ...parameters] = tool.dev ?? [];
  const tab = await browser.newTab();
  save(folder);
  await pause(REST_MS);
  const started = now();
  const server = spawn(program, parameters, { ...inApp(folder), stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(server, "exit");
  try {
    const address = new Promise((resolve, reject) => {
      server.stdout.on("data", (text) => `${text}`.replace(/http:\S+/, (url) => `${resolve(url)}`));
      exited.then(() => reject(new Error(`${tool.name} ended`)), reject);
    });
    await tab.open(await address);
    const start = (await tab.drawnAt(version)) - started;
    await pause(3 * REST_MS);
    const updates = [];
    while (updates.length < saves) {
      const drawn = tab.drawnAt(version + 1);
      await pause(REST_MS);
      const saved = now();
      save(folder);
      updates.push((await drawn) - saved);
    }
    return { start, updates, memory: residentMemory(server.pid ?? 0) };
  } finally {
    await tab.close();
    server.kill();
    await exited;
  }
}
