/** Draws the packages in levels, each above what it needs. */

import { action, find, h, renderList } from "@opkit/sdk";
import type { Package } from "./store";

/** Every package that needs `name`, directly or not. */
export function dependentsOf(name: string, packages: Package[]): string[] {
  const found = new Set([name]);
  for (const needed of found) {
    for (const item of packages) if (item.needs.includes(needed)) found.add(item.name);
  }
  return [...found].slice(1);
}

function inLevels(packages: Package[]): Package[][] {
  const levels: Package[][] = [];
  for (let rest = packages; rest.length > 0; ) {
    const needed = new Set(rest.flatMap((item) => item.needs));
    const free = rest.filter((item) => !needed.has(item.name));
    // In a cycle none is free, so the first goes on top.
    const level = free.length > 0 ? free : rest.slice(0, 1);
    levels.push(level);
    rest = rest.filter((item) => !level.includes(item));
  }
  return levels;
}

export function drawGraph(packages: Package[], selected: string, select: (name: string) => unknown) {
  const levels = inLevels(packages);
  const dependents = dependentsOf(selected, packages);
  const names = levels.map((level) => level.map((item) => item.name));
  renderList(find("#levels"), names, (level) =>
    h(
      "div",
      { className: "level" },
      ...level.map((name) => h("button", { title: name, onclick: action(() => select(name)) }, name)),
    ),
  );
  for (const button of find("#levels").querySelectorAll("button")) {
    button.ariaPressed = String(button.title === selected);
    button.className =
      button.title === selected ? "primary" : dependents.includes(button.title) ? "tinted" : "";
  }

  const middle = (index: number, count: number) => `${((index + 0.5) / count) * 100}%`;
  const places = new Map(
    names.flatMap((level, row) =>
      level.map((name, column) => [name, [middle(column, level.length), middle(row, names.length)]] as const),
    ),
  );
  const lines = packages.flatMap(({ name, needs }) =>
    needs.map((need) => line(places.get(name), places.get(need))),
  );
  find("svg").replaceChildren(...lines);
  find("#canvas").style.setProperty("--widest", String(Math.max(1, ...names.map((level) => level.length))));
}

function line([x1, y1]: readonly string[] = [], [x2, y2]: readonly string[] = []) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", "line");
  for (const [name, value = "0"] of Object.entries({ x1, y1, x2, y2 })) element.setAttribute(name, value);
  return element;
}
