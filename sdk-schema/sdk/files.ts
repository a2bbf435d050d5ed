import { bridge } from "./bridge";

/** Hands the user a file. `<a download>` does nothing in the sandbox. */
export async function download(name: string, data: string | Blob): Promise<void> {
  if (!bridge.download) throw new Error("This host cannot save files.");
  await bridge.download(name, data);
}

/** Reads a file that an operation wrote to `context.files`. Needs `storage.files`. */
export async function readFile(path: string): Promise<Blob> {
  if (!bridge.files) throw new Error("This host keeps no files for its applications.");
  return bridge.files.read(path);
}

type Cell = string | number | boolean | null | undefined;

/** RFC 4180 text. A string that a spreadsheet would run as a formula is led by `'`. */
export function toCsv(rows: readonly (readonly Cell[])[]): string {
  return rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
}

function csvCell(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = /^[=+\-@\t\r]/.test(cell) ? `'${cell}` : cell;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
