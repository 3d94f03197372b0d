// Filtering, sorting and CSV for the rows in an exported page, by the same rules as the server's.
import type { TableQuery } from "../source";
import type { Column, Value } from "../types";

export function queryRows(rows: Value[][], columns: Column[], query: TableQuery): Value[][] {
  const position = (name?: string) => columns.findIndex((column) => column.name === name);
  const words = (query.filter ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const rank = query.ranks ? position("rank") : -1;
  const kept = rows.filter((row) => {
    if (rank >= 0 && String(row[rank]) !== query.ranks) return false;
    if (words.length === 0) return true;
    const text = row.filter((value) => typeof value === "string").join("\n");
    return words.every((word) => text.toLowerCase().includes(word));
  });
  const sort = position(query.sort);
  const sign = query.order === "desc" ? -1 : 1;
  return sort < 0 ? kept : kept.sort((a, b) => compare(a[sort] ?? null, b[sort] ?? null, sign));
}

/** Nulls come last in either order. */
function compare(a: Value, b: Value, sign: number): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  return sign * (a < b ? -1 : a > b ? 1 : 0);
}

export function toCsv(rows: Value[][], columns: Column[]): string {
  return [columns.map((column) => column.name), ...rows].map((row) => row.map(csvField).join(",") + "\n").join("");
}

function csvField(value: Value): string {
  if (typeof value !== "string") return String(value ?? "");
  // A spreadsheet would run a name such as `=1+1` as a formula.
  const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
