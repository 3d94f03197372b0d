// Rows by column name, for charts and links, which know what the columns mean.
import type { RunSource, TableQuery } from "./source";
import type { TableInfo, TablePage, Value } from "./types";

export type Row = Record<string, Value | undefined>;

/** The most that the server gives at once. */
const PAGE_ROWS = 10_000;

export const toRow = (table: TableInfo, values: Value[]): Row =>
  Object.fromEntries(table.columns.map(({ name }, i) => [name, values[i]]));

export function numberIn(row: Row | undefined, column: string): number | undefined {
  const value = row?.[column];
  return typeof value === "number" ? value : undefined;
}

/** For sums and lengths, to which an unknown amount adds nothing. */
export const amountIn = (row: Row | undefined, column: string) => numberIn(row, column) ?? 0;
export const textIn = (row: Row | undefined, column: string) => String(row?.[column] ?? "");
/** An XLA shape without its layout, which is in braces. */
export const plainShape = (row: Row) => textIn(row, "shape").replace(/\{[^}]*\}/g, "");
export const distinct = (rows: Row[], column: string) => [...new Set(rows.map((row) => textIn(row, column)))];
export const sumOf = (rows: Row[], column: string) => rows.reduce((sum, row) => sum + amountIn(row, column), 0);
export const greatest = <T>(items: T[], size: (item: T) => number): T | undefined =>
  items.reduce<T | undefined>((best, item) => (best === undefined || size(item) > size(best) ? item : best), undefined);

export function groupBy<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)!.push(item);
  }
  return groups;
}

export const shortName = (page: TablePage, text: string) =>
  Object.hasOwn(page.short_names, text) ? page.short_names[text]! : text;

/** The first `query.limit` rows, by default all that can be had, as one page. */
export async function loadPages(
  source: RunSource,
  name: string,
  query: TableQuery,
  signal: AbortSignal,
): Promise<TablePage> {
  const { limit = Infinity } = query;
  const ask = (offset: number) =>
    source.table(name, { ...query, offset, limit: Math.min(PAGE_ROWS, limit - offset) }, signal);
  // The first request computes the table, and the others find it ready.
  const first = await ask(0);
  const length = Math.ceil(Math.min(limit, first.available) / PAGE_ROWS) - 1;
  const pages = [first, ...(await Promise.all(Array.from({ length }, (_, i) => ask((i + 1) * PAGE_ROWS))))];
  const names = pages.flatMap((page) => Object.entries(page.short_names));
  return { ...first, rows: pages.flatMap((page) => page.rows), short_names: Object.fromEntries(names) };
}
