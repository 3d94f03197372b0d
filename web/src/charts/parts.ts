// The colours of charts, and the parts that a bar is stacked from.
import { amountIn, type Row } from "../data/rows";

/** Okabe and Ito's colours, which colour-blind readers can tell apart. */
export const COLOUR = {
  blue: "var(--compute)",
  orange: "var(--communication)",
  green: "var(--green)",
  pink: "var(--copy)",
  sky: "var(--sky)",
  vermilion: "var(--vermilion)",
  yellow: "var(--yellow)",
  slate: "var(--slate)",
  violet: "var(--violet)",
  grey: "var(--idle)",
};

/** For things that have no colour of their own, from the greatest. */
export const SERIES = Object.values(COLOUR).slice(0, 7);

/** The classes of time on a critical path. */
export const CLASSES = Object.entries({
  compute: COLOUR.blue,
  communication: COLOUR.orange,
  copy: COLOUR.pink,
  host: COLOUR.green,
  input: COLOUR.vermilion,
  launch: COLOUR.sky,
  sync: COLOUR.yellow,
  queue: COLOUR.slate,
  idle: COLOUR.grey,
}).map(([label, colour]) => ({ label, colour }));

export interface Part {
  label: string;
  colour: string;
  /** Undefined if it is not known. */
  of: (row: Row) => number | undefined;
}

export const part = (column: string, label: string, colour = COLOUR.blue): Part => ({
  label,
  colour,
  of: (row) => (typeof row[column] === "number" ? row[column] : undefined),
});

/** What is left of `whole` beside the columns in `others`. */
export const rest = (whole: string, others: string[], label: string, colour = COLOUR.grey): Part => ({
  label,
  colour,
  of: (row) =>
    Math.max(
      0,
      others.reduce((left, column) => left - amountIn(row, column), amountIn(row, whole)),
    ),
});

export const totalOf = (row: Row, parts: Part[]) => parts.reduce((sum, { of }) => sum + (of(row) ?? 0), 0);

/** The parts that any of the rows has. */
export const partsIn = (rows: Row[], parts: Part[]) => parts.filter(({ of }) => rows.some(of));
