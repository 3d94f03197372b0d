// The rows of `lines`, as the source view and the charts of lines show them.
import { COLOUR, type Part, part, totalOf } from "../charts/parts";
import { groupBy, type Row, sumOf, textIn } from "../data/rows";

export const DEVICE = [part("device_us", "Device", COLOUR.blue)];
export const HOST = [
  part("python_us", "Python", COLOUR.orange),
  part("native_us", "Native", COLOUR.green),
  part("wait_us", "Waiting", COLOUR.grey),
];
export const PARTS = [...DEVICE, ...HOST];

const SUMMED = ["device_us", "python_us", "native_us", "wait_us", "time_fraction"];

/** One row for each value of `column`, with the sums of its times, the longest first. Unknown stays unknown. */
export function summedBy(rows: Row[], column: string): Row[] {
  const summed = [...groupBy(rows, (row) => textIn(row, column)).values()].map((group) => {
    const known = SUMMED.filter((name) => group.some((row) => typeof row[name] === "number"));
    return { ...group[0], ...Object.fromEntries(known.map((name) => [name, sumOf(group, name)])) };
  });
  return summed.sort((a, b) => totalOf(b, PARTS) - totalOf(a, PARTS));
}

export const fileName = (row: Row) => textIn(row, "file").replace(/^.*[/\\]/, "");
export const lineName = (row: Row) =>
  row.file ? `${fileName(row)}:${textIn(row, "line")} ${textIn(row, "function")}`.trim() : "(no line)";

export interface Gutter {
  heading: string;
  parts: Part[];
  /** The time that fills it. */
  most: number;
}

/** The gutters in which any of the rows has time. */
export function guttersOf(rows: Row[]): Gutter[] {
  return Object.entries({ Device: DEVICE, Host: HOST })
    .map(([heading, parts]) => ({
      heading,
      parts,
      most: rows.reduce((most, row) => Math.max(most, totalOf(row, parts)), 0),
    }))
    .filter(({ most }) => most > 0);
}
