// How a column is shown, from its unit and its name alone, so that a new table needs no code here.
import type { Column, TableInfo, TablePage, Value } from "../data/types";
import { formatValue } from "../lib/format";
import { link, type Params } from "../state/location";
import { around, formatSpan } from "../timeline/span";

export interface ShownColumn extends Column {
  /** Its place in a row. */
  position: number;
  label: string;
  numeric: boolean;
  /** The value that fills an inline bar, if the column has bars. */
  barMax: number | null;
  width: number;
}

const CHARACTER_WIDTH = 7;
/** With some slack for wide letters. */
const CELL_PADDING = 32;
const AMOUNTS = ["us", "count", "bytes", "flops", "fraction"];

export const shortName = (page: TablePage, text: string) =>
  Object.hasOwn(page.short_names, text) ? page.short_names[text]! : text;

/** Text is measured on the rows at hand, with a floor, since later rows may be longer. */
function charactersFor({ name, unit }: Column, position: number, page: TablePage): number {
  if (unit === "number") return 3;
  if (name === "start_us") return 11;
  if (AMOUNTS.includes(unit))
    return Math.max(unit === "flops" ? 11 : 8, formatValue(page.columns[position]!.max, unit).length + 1);
  const longest = Math.max(...page.rows.map((row) => shortName(page, String(row[position] ?? "")).length));
  const least = unit === "symbol" ? 36 : page.rows.length < page.total ? 12 : 0;
  return Math.max(least, Math.min(52, longest));
}

/** The columns that have data, sized for the rows of `page`. */
export function shownColumns(table: TableInfo, page: TablePage): ShownColumn[] {
  return table.columns.flatMap((column, position) => {
    const { has_data, max = null } = page.columns[position] ?? {};
    if (!has_data) return [];
    const amount = AMOUNTS.includes(column.unit);
    const numeric = amount || column.unit === "number";
    const label = column.name
      .replace(/_(us|bytes)$/, "")
      .replace(/_fraction$/, " %")
      .replaceAll("_", " ");
    const characters = Math.max(label.length + 1, charactersFor(column, position, page));
    const barMax = !amount || column.name === "start_us" ? null : column.unit === "fraction" ? 1 : max;
    return [{ ...column, position, label, numeric, barMax, width: characters * CHARACTER_WIDTH + CELL_PADDING }];
  });
}

/** Numbers keep their width, and the name takes what is left. */
export function gridColumns(columns: ShownColumn[], shrink = false): string {
  const widest = columns.filter((column) => !column.numeric).sort((a, b) => b.width - a.width)[0];
  const size = (column: ShownColumn) =>
    column === widest ? `minmax(${shrink ? 120 : column.width}px, 1fr)` : `${column.width}px`;
  return columns.map(size).join(" ");
}

/** The timeline with a stretch of one rank's time selected. */
export function stretchOnTimeline(start: number, length: number, rank?: number): Params {
  const span = { from: start, to: start + length };
  return { page: "timeline", zoom: formatSpan(around(span, 0.8)), range: length > 0 ? formatSpan(span) : "", rank };
}

/** Where a cell leads: a time to its place, a name to its events, a step to its flame graph. */
export function cellLink(table: TableInfo, row: Value[], column: Column, live: boolean): string | undefined {
  const valueOf = (name: string) => row[table.columns.findIndex((other) => other.name === name)];
  const numberOf = (name: string) => {
    const value = valueOf(name);
    return typeof value === "number" ? value : undefined;
  };
  const [value, start, rank] = [valueOf(column.name), numberOf("start_us"), numberOf("rank")];
  if (value === null || value === undefined) return undefined;
  const length = numberOf("duration_us") ?? numberOf("span_us") ?? 0;
  const place = start === undefined ? undefined : stretchOnTimeline(start, length, rank);
  if (column.unit === "symbol" || column.name === "name") {
    return link(place ?? { page: "timeline", q: String(value) });
  }
  if (column.name === "start_us" && place) return link(place);
  if (column.name === "step" && live) return link({ page: "flame", steps: String(value), ranks: rank });
  return undefined;
}
