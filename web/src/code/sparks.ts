// The rows of `line-memory` as small curves, which share their time axis and each fill their own height.
import { amountIn, groupBy, type Row, textIn } from "../data/rows";

export const SPARK = { width: 60, height: 14 };

/** For each line of the rows, the outline of its live bytes. A value holds until the next, and the last until `to`. */
export function sparkPaths(rows: Row[], from: number, to: number): Map<number, string> {
  const x = (row: Row) => {
    const share = (amountIn(row, "time_us") - from) / (to - from || 1);
    return (SPARK.width * Math.max(0, Math.min(1, share))).toFixed(1);
  };
  const outline = (points: Row[]) => {
    const live = (row: Row) => Math.max(0, amountIn(row, "live_bytes"));
    const top = points.reduce((most, row) => Math.max(most, live(row)), 1);
    const steps = points
      .toSorted((a, b) => amountIn(a, "time_us") - amountIn(b, "time_us"))
      .map((row) => `H${x(row)}V${(SPARK.height * (1 - live(row) / top)).toFixed(1)}`);
    return `M0 ${SPARK.height}${steps.join("")}H${SPARK.width}`;
  };
  const lines = groupBy(rows, (row) => textIn(row, "line"));
  return new Map([...lines].map(([line, points]) => [Number(line), outline(points)]));
}
