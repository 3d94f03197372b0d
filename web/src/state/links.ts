// Where a row leads: to its events on the timeline, its node in the graph, or its source.
import { amountIn, numberIn, type Row, textIn } from "../data/rows";
import type { TableInfo } from "../data/types";
import { around, formatSpan } from "../timeline/span";
import { link, param, type Params } from "./location";

/** Tables whose names are not those of events. */
const NOT_EVENTS = ["environment", "counters", "metrics", "recording"];
/** Tables whose `file` and `line` are a place in the source. */
const BY_LINE = ["lines", "functions", "line-memory"];

/** The timeline with a stretch selected, in the times that its rank recorded. */
export function stretchOnTimeline(start: number, length: number, rank?: number): Params {
  const span = { from: start, to: start + length };
  const [zoom, range] = [formatSpan(around(span, 0.8)), length > 0 ? formatSpan(span) : ""];
  return { page: "timeline", zoom, range, rank, clock: rank ? "recorded" : "" };
}

export const searchLink = (name: string) => link({ page: "timeline", q: name });

export function timeLink(row: Row, column = "start_us"): string | undefined {
  const start = numberIn(row, column);
  const length = column === "start_us" ? (numberIn(row, "duration_us") ?? numberIn(row, "span_us")) : 0;
  return start === undefined ? undefined : link(stretchOnTimeline(start, length ?? 0, numberIn(row, "rank")));
}

/** The tables of ranks give times on the timeline's clock already. */
function alignedLink(row: Row): string | undefined {
  const [start, length] = [numberIn(row, "start_us"), numberIn(row, "duration_us")];
  if (start === undefined) return undefined;
  // A row of collectives knows only their mean length, which will do for a zoom but not for a range.
  const mean = amountIn(row, "total_us") / (numberIn(row, "count") || 1);
  const stretch = stretchOnTimeline(start, length ?? mean, numberIn(row, "rank"));
  return link({ ...stretch, clock: "", range: length === undefined ? "" : stretch.range });
}

const whenLink = (table: TableInfo, row: Row, column?: string) =>
  table.topic === "ranks" ? alignedLink(row) : timeLink(row, column);

export const lineLink = (file: string, line?: number | null) => link({ page: "source", file, line: line ?? "" });
export const lineLinkOf = (row: Row) => (row.file ? lineLink(textIn(row, "file"), numberIn(row, "line")) : undefined);

/** A place is `file:line`, which may go on with `:column`. */
export function parsePlace(place: string): { file: string; line?: number } {
  const [, file = place, line] = /^(.*?):(\d+)(:\d+)?$/.exec(place) ?? [];
  return { file, line: line ? Number(line) : undefined };
}

export function sourceLink(place: string, run = param("run")): string {
  const { file, line } = parsePlace(place);
  return link({ run, page: "source", file, line });
}

/** An exported page holds one neighbourhood only, so nothing leads to another. */
export function graphLink(row: Row, live: boolean): string | undefined {
  const node = textIn(row, "hlo_op" in row ? "hlo_op" : "name");
  if (!live || !node || !row.program_id) return undefined;
  return link({ page: "graph", "set.program": textIn(row, "program_id"), "set.node": node });
}

/** Where the row as a whole leads. */
export function rowLink(table: TableInfo, row: Row, live: boolean): string | undefined {
  if (table.topic === "programs") return graphLink(row, live);
  if (table.topic === "stacks") return row.source ? sourceLink(textIn(row, "source")) : undefined;
  if (table.topic === "tfprof" && (!row.depth || table.name === "tfprof-code")) return lineLinkOf(row);
  if (NOT_EVENTS.includes(table.name)) return undefined;
  if (table.name === "op-profile" && row.kind !== "op") return graphLink(row, live);
  // PyTorch's ops may be named with their shapes, which their events are not.
  const name = textIn(row, "name").replace(/ \[.*/, "") || textIn(row, "op");
  return whenLink(table, row) ?? (name ? searchLink(name) : undefined);
}

export function cellLink(table: TableInfo, row: Row, column: string, live: boolean): string | undefined {
  const text = textIn(row, column);
  if (!text) return undefined;
  switch (column) {
    case "name":
      return rowLink(table, row, live);
    case "op":
      // What stands in for an op, such as `(not recorded)`, is in parentheses.
      return text.startsWith("(") ? undefined : searchLink(text);
    case "hlo_op":
      return graphLink(row, live);
    case "caller":
      return graphLink({ name: text, program_id: row.program_id }, live);
    case "source":
    case "caller_source":
    case "callee_source":
      return sourceLink(text);
    case "file":
    case "line":
    case "function":
      return BY_LINE.includes(table.name) ? lineLinkOf(row) : undefined;
    case "start_us":
    case "time_us":
    case "peak_at_us":
      return whenLink(table, row, column);
    case "step":
      return live ? link({ page: "flame", steps: text, ranks: numberIn(row, "rank") }) : undefined;
    case "allocator":
      return live ? link({ page: "memory-peak", "set.allocator": text, ranks: numberIn(row, "rank") }) : undefined;
    case "module":
      return live && table.name === "programs"
        ? link({ page: "program-buffers", "set.program": textIn(row, "program_id") || text })
        : undefined;
  }
  return undefined;
}
