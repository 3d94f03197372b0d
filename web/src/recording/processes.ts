// How the processes and threads of a recording are named and summed.
import { HOST, summedBy } from "../code/costs";
import { totalOf } from "../charts/parts";
import { type Row, textIn } from "../data/rows";

/** Ranks on different machines may have the same pid. */
export const processKey = (row: Row) => `${textIn(row, "rank")}:${textIn(row, "pid")}`;

export function processName(row: Row, withRank: boolean): string {
  const rank = withRank && typeof row.rank === "number" && `rank ${row.rank}`;
  const [role, name] = [textIn(row, "role"), textIn(row, "process")];
  const what = role === "main" ? name : role === "child" ? `child ${name}`.trim() : role;
  return [rank, what, typeof row.pid === "number" && `pid ${row.pid}`].filter(Boolean).join(", ");
}

/** The rows of `threads` as one for each process, the busiest first. */
export function byProcess(threads: Row[]): Row[] {
  const timed = threads.filter((row) => totalOf(row, HOST) > 0);
  return summedBy(
    timed.map((row) => ({ ...row, key: processKey(row) })),
    "key",
  );
}

/** A point may have only the figures that changed. This gives each the latest of the others. */
export function carriedForward(points: Row[], columns: string[]): Row[] {
  let before: Row = {};
  return points.map((point) => {
    const figures = columns.map((column) => [column, point[column] ?? before[column] ?? null] as const);
    return (before = { ...point, ...Object.fromEntries(figures) });
  });
}
