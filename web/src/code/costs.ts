// The rows of `lines` and `functions`, as the source view and the charts of lines show them.
import { COLOUR, type Part, part, rest, totalOf } from "../charts/parts";
import { amountIn, groupBy, type Row, sumOf, textIn } from "../data/rows";

export const DEVICE = [part("device_us", "Device", COLOUR.blue)];
export const WORKING = [
  part("python_us", "Python", COLOUR.orange),
  part("native_us", "Native", COLOUR.green),
  part("system_us", "System", COLOUR.pink),
  part("undivided_us", "Host", COLOUR.slate),
];
export const GIL = part("gil_us", "GIL", COLOUR.violet);
export const WAITING = rest("wait_us", ["gil_us"], "Waiting");
export const HOST = [...WORKING, GIL, WAITING];
export const PARTS = [...DEVICE, ...HOST];
export const ALLOCATED = [
  part("python_alloc_bytes", "By Python", COLOUR.orange),
  rest("alloc_bytes", ["python_alloc_bytes"], "By native code", COLOUR.green),
];

const NAMES = ["line", "rank", "pid", "tid"];

/** Levels, of which a group has the greatest. Other numbers add up. */
const isLevel = (column: string) =>
  column.includes("peak") || ["gpu_fraction", "device_unused_fraction"].includes(column);

function merged(group: Row[]): Row {
  if (group.length === 1) return group[0]!;
  const columns = Object.keys(group[0]!).filter((column) => !NAMES.includes(column));
  const known = columns.filter((column) => group.some((row) => typeof row[column] === "number"));
  const most = (column: string) => group.reduce((most, row) => Math.max(most, amountIn(row, column)), 0);
  const figures = known.map((column) => [column, isLevel(column) ? most(column) : sumOf(group, column)] as const);
  return { ...group[0], ...Object.fromEntries(figures), ...(group.some((row) => row.leak) && { leak: true }) };
}

/** What a line costs. Waiting does not count, or the idle threads of a pool would lead every list. */
export const busyTime = (row: Row) => totalOf(row, DEVICE) + totalOf(row, WORKING);

export function busiestFirst(rows: Row[]): Row[] {
  const timed = rows.map((row) => ({ row, busy: busyTime(row), all: totalOf(row, HOST) }));
  return timed.sort((a, b) => b.busy - a.busy || b.all - a.all).map(({ row }) => row);
}

/** One row for each value of `column`, with the sums of its figures, the busiest first. Unknown stays unknown. */
export const summedBy = (rows: Row[], column: string): Row[] =>
  busiestFirst([...groupBy(rows, (row) => textIn(row, column)).values()].map(merged));

export const fileName = (row: Row) => textIn(row, "file").replace(/^.*[/\\]/, "");
export const lineName = (row: Row) =>
  row.file
    ? `${fileName(row)}:${textIn(row, "line")} ${textIn(row, "function")}`.trim()
    : textIn(row, "function") || "(no line)";

export const sumOfParts = (rows: Row[], parts: Part[]) => rows.reduce((sum, row) => sum + totalOf(row, parts), 0);
