import type { ComponentChildren } from "preact";
import { shortName, toRow } from "../data/rows";
import type { Column, TableInfo, TablePage, Value } from "../data/types";
import { formatValue, moment, shortPath, signed } from "../lib/format";
import { cellLink, graphLink } from "../state/links";
import { isChange, isMoment, isPath, nameColumn, type ShownColumn } from "./columns";

interface Props {
  table: TableInfo;
  columns: ShownColumn[];
  page: TablePage;
  values: Value[];
  live: boolean;
  /** In a tree, what goes before the name. */
  branch?: ComponentChildren;
}

export function cellText(value: Value, column: Column, page: TablePage): string {
  // Three digits would make neighbouring starts look equal.
  if (isMoment(column.name) && typeof value === "number") return moment(value, Math.max(0.001, value / 1e5));
  if (isChange(column.name) && typeof value === "number") return signed(value, (it) => formatValue(it, column.unit));
  const text = formatValue(value, column.unit);
  if (isPath(column.name)) return shortPath(text);
  return column.unit === "symbol" ? shortName(page, text) : text;
}

function GraphIcon({ href }: { href: string }) {
  return (
    <a class="icon" href={href} aria-label="Show in the graph" title="Show in the graph">
      <svg viewBox="0 0 14 14" aria-hidden="true">
        <path d="M1 1h4v3H1zM9 1h4v3H9zM5 10h4v3H5zM3 4l3.5 6M11 4l-3.5 6" />
      </svg>
    </a>
  );
}

export function Row({ table, columns, page, values, live, branch }: Props) {
  const row = toRow(table, values);
  const node = graphLink(row, live);
  const named = nameColumn(table)?.name;
  return (
    <div class={row.bottleneck === true || row.straggler === true ? "row marked" : "row"} role="row">
      {columns.map((column) => {
        const value = values[column.position] ?? null;
        const text = cellText(value, column, page);
        const href = cellLink(table, row, column.name, live);
        // Hardware counters differ only at the end of their long names.
        const isTail = column.name === (table.name === "counters" ? "name" : "counter");
        const share = column.barMax && typeof value === "number" ? Math.min(1, value / column.barMax) : 0;
        const trend = isChange(column.name) && value ? (Number(value) > 0 ? " more" : " less") : "";
        return (
          <div
            key={column.name}
            role="cell"
            class={column.numeric ? `numeric${trend}` : isTail ? "tail" : undefined}
            title={`${value ?? ""}`}
          >
            {share > 0 && <i class="bar" style={{ transform: `scaleX(${share})` }} />}
            {column.name === named && branch}
            {column.name === "name" && node && node !== href && <GraphIcon href={node} />}
            {href ? <a href={href}>{text}</a> : isTail ? <bdi>{text}</bdi> : text}
          </div>
        );
      })}
    </div>
  );
}
