// The tools that are compared, as a person would run them in an app's folder.

import { join } from "node:path";

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string[]} build
 * @property {string[]} [dev] prints the address to open
 * @property {string} output
 * @property {string[]} caches
 */

/** The home that opkit is given, within each app. */
export const OPKIT_HOME = ".opkit-home";

/**
 * @param {string} opkit the binary
 * @param {string} packages a `node_modules` folder
 * @returns {Tool[]}
 */
export function tools(opkit, packages) {
  const vite = [process.execPath, join(packages, "vite/bin/vite.js")];
  const esbuild = join(packages, `@esbuild/${process.platform}-${process.arch}/bin/esbuild`);
  return [
    {
      name: "opkit",
      build: [opkit, "build"],
      dev: [opkit, "dev", "--no-open", "--port", "7431"],
      output: "dist",
      caches: [OPKIT_HOME, ".opkit"],
    },
    {
      name: "Vite",
      build: [...vite, "build"],
      dev: [...vite, "--host", "127.0.0.1", "--port", "7432", "--strictPort"],
      output: ".vite-dist",
      caches: [".vite"],
    },
    {
      name: "esbuild",
      build: [
        esbuild,
        "web/main.tsx",
        "--bundle",
        "--minify",
        "--splitting",
        "--format=esm",
        "--outdir=.esbuild-dist",
      ],
      output: ".esbuild-dist",
      caches: [],
    },
  ];
}
