// Which lines of a file are shown, and in what order.
import { totalOf } from "../charts/parts";
import { amountIn, type Row } from "../data/rows";
import { DEVICE, GIL, sumOfParts, WAITING, WORKING } from "./costs";
import { LEAK, type Measure, measuresOf, valueOf } from "./measures";

const HOT_SHARE = 0.01;

export interface Order {
  by: Measure;
  ascending: boolean;
}

/** The rows that leak, or have at least 1% of the rows' work, of their waiting, or of any other column. */
export function hotRows(rows: Row[]): Row[] {
  const others = measuresOf(rows, "").filter(({ look }) => look !== "barred");
  const tests = [DEVICE, WORKING, [GIL, WAITING], ...others.map(({ parts }) => parts)].map((parts) => {
    const least = HOT_SHARE * sumOfParts(rows, parts);
    return (row: Row) => least > 0 && totalOf(row, parts) >= least;
  });
  return rows.filter((row) => valueOf(row, LEAK) > 0 || tests.some((isHot) => isHot(row)));
}

/** The rows that have something in the column, by that. */
export function sorted(rows: Row[], { by, ascending }: Order): Row[] {
  const valued = rows.map((row) => ({ row, value: valueOf(row, by) })).filter(({ value }) => value !== 0);
  return valued.sort((a, b) => (ascending ? a.value - b.value : b.value - a.value)).map(({ row }) => row);
}

/** The first line of each function that holds one of `rows`. Of several with its name, that is the nearest above. */
function headsOf(rows: Row[], functions: Row[]): number[] {
  const marks = [...functions.map((row) => ({ row, isHead: true })), ...rows.map((row) => ({ row, isHead: false }))];
  marks.sort((a, b) => amountIn(a.row, "line") - amountIn(b.row, "line"));
  const latest = new Map<Row[string], number>();
  return marks.flatMap(({ row, isHead }) => {
    if (isHead && row.function !== "<module>") latest.set(row.function, amountIn(row, "line"));
    return isHead ? [] : (latest.get(row.function) ?? []);
  });
}

interface Choice {
  /** One for each line of the file that has figures. */
  rows: Row[];
  /** Those of the file. */
  functions: Row[];
  /** The number of lines, if the text is at hand. */
  length?: number;
  hotOnly: boolean;
  order?: Order;
}

/** The numbers of the lines to show. Hot lines in the file's order come under the first lines of their functions. */
export function arrange({ rows, functions, length, hotOnly, order }: Choice): number[] {
  const kept = hotOnly ? hotRows(rows) : rows;
  const numbers = (rows: Row[]) => rows.map((row) => amountIn(row, "line"));
  if (order) return numbers(sorted(kept, order));
  if (length !== undefined && !hotOnly) return Array.from({ length }, (_, i) => i + 1);
  const heads = length === undefined ? [] : headsOf(kept, functions);
  return [...new Set([...numbers(kept), ...heads])].sort((a, b) => a - b);
}
