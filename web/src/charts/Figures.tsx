// Single numbers, in large type.
import type { Row } from "../data/rows";
import { formatValue, sentence } from "../lib/format";
import type { Rows } from "../table/useRows";

export interface FigureProps {
  label: string;
  value: string;
  remark?: string;
  about?: string;
  href?: string;
}

export function Figure({ label, value, remark, about, href }: FigureProps) {
  const Tag = href ? "a" : "div";
  return (
    <Tag class="card figure" href={href} title={about}>
      <span class="muted">{label}</span>
      <strong>{value}</strong>
      {remark && (
        <span class="muted" title={remark}>
          {remark}
        </span>
      )}
    </Tag>
  );
}

export type ColumnFigure = [column: string, label: string, more?: Pick<FigureProps, "remark" | "href">];

/** A figure for each of the columns that the row has a value in. */
export function RowFigures({
  data,
  row = data?.rows[0],
  figures,
}: {
  data?: Rows;
  row?: Row;
  figures: ColumnFigure[];
}) {
  const known = figures.flatMap(([name, label, more]) => {
    const column = data?.table.columns.find((column) => column.name === name);
    const value = column && formatValue(row?.[name] ?? null, column.unit);
    return value ? [<Figure key={name} label={label} value={value} about={sentence(column.about)} {...more} />] : [];
  });
  return known.length ? <div class="figures">{known}</div> : null;
}
