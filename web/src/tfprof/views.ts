// What TFProf's views show of their tables' rows.
import { amountIn, type Row, textIn } from "../data/rows";
import type { Column, TableInfo } from "../data/types";

export const NUMBERS = [
  "micros",
  "accelerator_micros",
  "cpu_micros",
  "bytes",
  "peak_bytes",
  "residual_bytes",
  "output_bytes",
  "params",
  "float_ops",
];
/** The words of the option `select`. */
export const WORDS = [...NUMBERS, "occurrence", "device", "op_types", "input_shapes"];
export const USUAL_WORDS = ["micros", "bytes", "params", "float_ops"];

export interface View {
  columns: Column[];
  rows: Row[];
}

export const wordsOf = (select = "") => (select ? select.split(",").map((word) => word.trim()) : USUAL_WORDS);

/** In the op view a total is a running sum, so only the root's says what a row amounts to. */
export const amountOf = (table: TableInfo, row: Row, number: string) =>
  amountIn(row, table.name === "tfprof-op" && row.depth ? number : `total_${number}`);

/** The selected number that the rows are judged by. */
export const leadOf = (words: string[], order = "micros") =>
  NUMBERS.find((name) => name === order && words.includes(name)) ?? NUMBERS.find((name) => words.includes(name));

/** What says most of each number comes first, since the last columns may be out of sight. */
function namesOf(table: TableInfo, words: string[]): string[] {
  const chosen = WORDS.filter((word) => words.includes(word));
  const own = chosen.filter((word) => NUMBERS.includes(word) || word === "occurrence");
  const totals = own.map((word) => `total_${word}`);
  return [
    ...(table.name === "tfprof-op" ? [...own, ...totals] : [...totals, ...own]),
    ...(words.includes("occurrence") ? ["run_count"] : []),
    ...chosen.filter((word) => !own.includes(word)),
  ];
}

export const columnsNamed = (table: TableInfo, names: string[]) =>
  names.flatMap((name) => table.columns.filter((column) => column.name === name));

/** The columns that `words` select, and the share of the leading number. */
export function selected(table: TableInfo, rows: Row[], words: string[], lead?: string): View {
  const names = namesOf(table, words);
  const extras = [...(words.includes("params") ? ["shape"] : []), "code"];
  const about = `Its ${table.name === "tfprof-op" ? "own" : "total"} as a share of the root's total`;
  const share: Column[] = lead ? [{ name: `${lead}_fraction`, unit: "fraction", about, detail: false }] : [];
  const whole = lead && rows[0] ? amountOf(table, rows[0], lead) : 0;
  const own = Object.fromEntries(NUMBERS.map((name) => [name, null]));
  return {
    columns: [...columnsNamed(table, ["depth", "name"]), ...share, ...columnsNamed(table, [...names, ...extras])],
    rows: rows.map((row) => ({
      ...row,
      ...(row.accounted === false && own),
      ...(lead && { [`${lead}_fraction`]: whole ? amountOf(table, row, lead) / whole : null }),
    })),
  };
}

/** Each name without that of the row above it, where it begins so. */
export function shortNames(rows: Row[]): Record<string, string> {
  const path: string[] = [];
  const pairs = rows.flatMap((row) => {
    const [depth, name] = [amountIn(row, "depth"), textIn(row, "name")];
    path[depth] = name;
    const above = `${path[depth - 1]}/`;
    return name.startsWith(above) && name !== above ? [[name, name.slice(above.length)] as const] : [];
  });
  return Object.fromEntries(pairs);
}
