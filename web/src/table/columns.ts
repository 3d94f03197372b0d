// How a column is shown, from its unit and its name alone, so that a new table needs no code here.
import { shortName } from "../data/rows";
import type { Column, TableInfo, TablePage } from "../data/types";
import { columnLabel, formatValue, isAmount, shortPath } from "../lib/format";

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
/** What the formats of these units take at most. */
const CHARACTERS: Record<string, number> = { flops: 11, "flops/s": 13, "bytes/s": 10 };
/** For a tree's indents and arrows, and for the link to the graph. */
const TREE_ROOM = 110;
const ICON_ROOM = 20;

/** Whether the column tells when, rather than how long. */
export const isMoment = (name: string) => ["start_us", "time_us"].includes(name) || name.endsWith("_at_us");
export const isChange = (name: string) => name.startsWith("change_in_");
export const isPath = (name: string) => name.endsWith("source") || name === "file";
export const isTree = (table: TableInfo) => table.columns.some(({ unit }) => unit === "depth");
/** The column that names a row of a tree. */
export const nameColumn = (table: TableInfo) => table.columns.find(({ unit }) => unit === "text" || unit === "symbol");

/** Text is measured on the rows at hand, with a floor, since later rows may be longer. */
function charactersFor({ name, unit }: Column, position: number, page: TablePage): number {
  if (unit === "number") return 3;
  if (isMoment(name)) return 11;
  if (isAmount(unit)) return Math.max(CHARACTERS[unit] ?? 8, formatValue(page.columns[position]!.max, unit).length + 1);
  const shorten = isPath(name) ? shortPath : (text: string) => shortName(page, text);
  const longest = Math.max(...page.rows.map((row) => shorten(String(row[position] ?? "")).length));
  const least = unit === "symbol" ? 36 : page.rows.length < page.total ? 12 : 0;
  return Math.max(least, Math.min(52, longest));
}

/** The columns that have data, sized for the rows of `page`. */
export function shownColumns(table: TableInfo, page: TablePage): ShownColumn[] {
  // Beside a panel of options there is less room.
  const most = table.topic === "tfprof" ? 34 : Infinity;
  return table.columns.flatMap((column, position) => {
    const { has_data, max = null } = page.columns[position] ?? {};
    if (!has_data || column.unit === "depth") return [];
    const amount = isAmount(column.unit);
    const numeric = amount || column.unit === "number";
    // TFProf's numbers stand side by side, and go by their whole names.
    const label = columnLabel(table.topic === "tfprof" ? column.name.replace("_bytes", " bytes") : column.name);
    const characters = Math.max(label.length + 2, Math.min(most, charactersFor(column, position, page)));
    const barMax =
      !amount || isMoment(column.name) ? null : isChange(column.name) ? 0 : column.unit === "fraction" ? 1 : max;
    const room = column !== nameColumn(table) ? 0 : isTree(table) ? TREE_ROOM : ICON_ROOM;
    return [{ ...column, position, label, numeric, barMax, width: characters * CHARACTER_WIDTH + CELL_PADDING + room }];
  });
}

/** Numbers keep their width, and the name takes what is left. */
export function gridColumns(columns: ShownColumn[], shrink = false): string {
  const widest = columns.filter((column) => !column.numeric).sort((a, b) => b.width - a.width)[0];
  const size = (column: ShownColumn) =>
    column === widest ? `minmax(${shrink ? 120 : column.width}px, 1fr)` : `${column.width}px`;
  return columns.map(size).join(" ");
}
