import type { TableInfo, TablePage, Value } from "../data/types";
import { formatValue, moment } from "../lib/format";
import { cellLink, shortName, type ShownColumn } from "./columns";

interface Props {
  table: TableInfo;
  columns: ShownColumn[];
  page: TablePage;
  row: Value[];
  live: boolean;
}

function textOf(value: Value, column: ShownColumn, page: TablePage): string {
  // Three digits would make neighbouring starts look equal.
  if (column.name === "start_us" && typeof value === "number") return moment(value, Math.max(0.001, value / 1e5));
  const text = formatValue(value, column.unit);
  return column.unit === "symbol" ? shortName(page, text) : text;
}

export function Row({ table, columns, page, row, live }: Props) {
  return (
    <div class="row" role="row">
      {columns.map((column) => {
        const value = row[column.position] ?? null;
        const text = textOf(value, column, page);
        const href = cellLink(table, row, column, live);
        const share = column.barMax && typeof value === "number" ? Math.min(1, value / column.barMax) : 0;
        return (
          <div key={column.name} role="cell" class={column.numeric ? "numeric" : undefined} title={`${value ?? ""}`}>
            {share > 0 && <i class="bar" style={{ transform: `scaleX(${share})` }} />}
            {href ? <a href={href}>{text}</a> : text}
          </div>
        );
      })}
    </div>
  );
}
