// A horizontal stacked bar for each row, with its name and its total.
import { type Row, shortName, textIn } from "../data/rows";
import type { Run, TableQuery } from "../data/source";
import type { Unit } from "../data/types";
import { formatValue } from "../lib/format";
import { rowLink } from "../state/links";
import { type Rows, useRows } from "../table/useRows";
import { type CardProps, Legend, RowsCard } from "./Card";
import { type Part, partsIn, totalOf } from "./parts";
import { type Fact, factsOf, factsOfParts, tip } from "./Tip";

const TOP_ROWS = 8;

interface Props {
  rows: Row[];
  parts: Part[];
  unit: Unit;
  label: (row: Row) => string;
  href?: (row: Row) => string | undefined;
  /** For the tooltip; by default the parts. */
  facts?: (row: Row) => Fact[];
  /** After the bar; by default the total. */
  figure?: (row: Row) => string;
  /** Whether the row stands out. */
  marked?: (row: Row) => boolean;
  /** The amount that fills a bar, unless a row has more. */
  full?: number;
}

export function Bars({ rows, parts: all, unit, label, href, facts, figure, marked, full = 0 }: Props) {
  const parts = partsIn(rows, all);
  const longest = rows.reduce((most, row) => Math.max(most, totalOf(row, parts)), unit === "fraction" ? 1 : full);
  return (
    <>
      <div class="bars">
        {rows.map((row, i) => {
          const target = href?.(row);
          const Tag = target ? "a" : "div";
          const text = () => ({ heading: label(row), facts: facts?.(row) ?? factsOfParts(row, parts, unit) });
          return (
            <Tag key={i} href={target} class={marked?.(row) ? "marked" : undefined} tabIndex={0} {...tip(text)}>
              <span class="clipped">{label(row)}</span>
              <span class="track">
                {parts.map(({ label, colour, of }) => (
                  <i key={label} style={{ width: `${(100 * (of(row) ?? 0)) / longest}%`, background: colour }} />
                ))}
              </span>
              <span class="muted">{figure?.(row) ?? formatValue(totalOf(row, parts), unit)}</span>
            </Tag>
          );
        })}
      </div>
      {all.length > 1 && <Legend entries={parts} />}
    </>
  );
}

interface RowBarsProps extends Pick<Props, "parts">, Partial<Pick<Props, "unit" | "label" | "href" | "figure">> {
  run: Run;
}

/** Bars of the greatest of `rows`, which lead where their rows do. Nothing if all are empty. */
export function topBars(data: Rows, rows: Row[], { run, unit = "us", parts, ...more }: RowBarsProps) {
  const top = rows.filter((row) => totalOf(row, parts) > 0).sort((a, b) => totalOf(b, parts) - totalOf(a, parts));
  return (
    top.length > 0 && (
      <Bars
        rows={top.slice(0, TOP_ROWS)}
        parts={parts}
        unit={unit}
        label={more.label ?? ((row) => shortName(data.page, textIn(row, "name")))}
        href={more.href ?? ((row) => rowLink(data.table, row, run.source.live))}
        facts={(row) => factsOf(data, row)}
        figure={more.figure}
      />
    )
  );
}

interface TopProps extends CardProps, RowBarsProps {
  table: string;
  /** The column that the bars' totals follow. Without one, all rows are fetched to find the greatest. */
  sort?: string;
  keep?: (row: Row) => boolean;
}

export function TopCard({ table, sort, keep, title, size, aside, ...bars }: TopProps) {
  const query: TableQuery = sort ? { sort, order: "desc", limit: TOP_ROWS } : {};
  return (
    <RowsCard title={title} size={size} aside={aside} load={useRows(bars.run, table, query)}>
      {(data) => topBars(data, keep ? data.rows.filter(keep) : data.rows, bars)}
    </RowsCard>
  );
}
