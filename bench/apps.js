// Generates the React and TypeScript apps that are timed. Every tool builds the same files.

import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** @typedef {{ name: string, modules: number, charts: boolean }} Shape */

/** @type {Shape[]} */
export const SHAPES = [
  { name: "small", modules: 10, charts: false },
  { name: "charts", modules: 30, charts: true },
  { name: "large", modules: 1000, charts: false },
];

const FAN_OUT = 8;
const ICONS = ["Activity", "Bell", "Calendar", "Database", "Eye", "Folder", "Globe", "Heart", "Inbox", "Key"];

/**
 * One of a tree of components, each with state, types and a little markup.
 * @param {number} index
 * @param {number} count
 * @param {boolean} charts
 */
function component(index, count, charts) {
  const children = Array.from({ length: FAN_OUT }, (_, child) => index * FAN_OUT + child + 1).filter(
    (child) => child < count,
  );
  const icon = charts ? ICONS[index % ICONS.length] : "";
  const hasChart = charts && index % 10 === 0;
  const chart = `<LineChart width={320} height={120} data={rows}>
        <XAxis dataKey="label" /><YAxis /><Tooltip /><Line dataKey="value" isAnimationActive={false} />
      </LineChart>`;
  return `import { useState } from "react";
${icon && `import { ${icon} } from "lucide-react";`}
${hasChart ? `import { Line, LineChart, Tooltip, XAxis, YAxis } from "recharts";` : ""}
${children.map((child) => `import { Card${child} } from "./Card${child}";`).join("\n")}
${index === count - 1 ? `import { Probe } from "../Probe";` : ""}

interface Row {
  label: string;
  value: number;
}

const rows: Row[] = [1, 2, 3].map((step) => ({ label: \`Step \${step}\`, value: step * ${index + 1} }));

export function Card${index}({ depth }: { depth: number }) {
  const [clicks, setClicks] = useState<number>(0);
  return (
    <section className="card" data-depth={depth}>
      <button type="button" onClick={() => setClicks(clicks + rows.length)}>
        ${icon && `<${icon} />`} Card ${index}: {clicks}
      </button>
      ${hasChart ? chart : ""}
      ${children.map((child) => `<Card${child} depth={depth + 1} />`).join("\n      ")}
      ${index === count - 1 ? "<Probe />" : ""}
    </section>
  );
}
`;
}

/**
 * Rewrites the one component that is edited. Once React has put it in the document, it tells the
 * top window its version and the time.
 * @param {string} folder
 * @param {number} version
 */
export function edit(folder, version) {
  const source = `import { useLayoutEffect } from "react";

export function Probe() {
  useLayoutEffect(() => top?.postMessage({ drawn: ${version}, at: performance.timeOrigin + performance.now() }, "*"));
  return <p>Version ${version}</p>;
}
`;
  writeFileSync(join(folder, "web/Probe.tsx"), source);
}

/**
 * @param {string} folder
 * @param {Shape} shape
 * @param {string} packages a `node_modules` folder to link to
 */
export function generate(folder, { name, modules, charts }, packages) {
  const cards = modules - 3;
  /** @type {Record<string, string>} */
  const files = {
    "application.json": JSON.stringify({
      id: name,
      title: name,
      version: "1",
      ui: { source: "web", root: "dist" },
    }),
    "package.json": JSON.stringify({ private: true, type: "module" }),
    "tsconfig.json": JSON.stringify({
      compilerOptions: { jsx: "react-jsx", strict: true },
      include: ["web"],
    }),
    "vite.config.js": `import react from "@vitejs/plugin-react";
export default { root: "web", base: "./", plugins: [react()], cacheDir: "../.vite", build: { outDir: "../.vite-dist", emptyOutDir: true } };`,
    "web/index.html": `<!doctype html><title>${name}</title><div id="root"></div><script type="module" src="./main.tsx"></script>`,
    "web/style.css": ".card { margin: 4px 8px; & > button { border-radius: 4px } }",
    "web/main.tsx": `import { createRoot } from "react-dom/client";
import { Card0 } from "./cards/Card0";
import "./style.css";

createRoot(document.getElementById("root")!).render(<Card0 depth={0} />);`,
  };
  for (let index = 0; index < cards; index += 1)
    files[`web/cards/Card${index}.tsx`] = component(index, cards, charts);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  edit(folder, 0);
  symlinkSync(packages, join(folder, "node_modules"));
}
