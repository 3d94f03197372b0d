// How a whole divides: one bar, and a line for each share.
import { groupBy, type Row, sumOf, textIn } from "../data/rows";
import type { Unit } from "../data/types";
import { formatValue, percent } from "../lib/format";
import type { Load } from "../lib/useLoad";
import type { Rows } from "../table/useRows";
import { type CardProps, RowsCard } from "./Card";
import { COLOUR, type Part, SERIES } from "./parts";

export interface Share {
  label: string;
  colour: string;
  amount: number;
  href?: string;
}

export function Split({ shares, unit }: { shares: Share[]; unit: Unit }) {
  const whole = shares.reduce((sum, { amount }) => sum + amount, 0) || 1;
  return (
    <div>
      <div class="split" aria-hidden="true">
        {shares.map(({ label, colour, amount }) => (
          <i key={label} style={{ width: `${(100 * amount) / whole}%`, background: colour }} />
        ))}
      </div>
      {shares.map(({ label, colour, amount, href }) => {
        const Tag = href ? "a" : "div";
        return (
          <Tag key={label} class="part" href={href}>
            <i style={{ background: colour }} />
            <span class="clipped" title={label}>
              {label}
            </span>
            <span class="muted">{formatValue(amount, unit)}</span>
            <b>{percent(amount / whole)}</b>
          </Tag>
        );
      })}
    </div>
  );
}

export const largestFirst = (shares: Share[]) => shares.toSorted((a, b) => b.amount - a.amount);

/** The sum of each part over the rows, where it is not zero. */
export const sharesOfParts = (rows: Row[], parts: Part[]): Share[] =>
  parts
    .map(({ label, colour, of }) => ({ label, colour, amount: rows.reduce((sum, row) => sum + (of(row) ?? 0), 0) }))
    .filter(({ amount }) => amount > 0);

/** The sum of `column` for each key, largest first. Keys beyond the colours are summed as others. */
export function sharesByKey(rows: Row[], keyOf: (row: Row) => string, column: string): Share[] {
  const sums = [...groupBy(rows, keyOf)]
    .map(([label, group]) => ({ label, amount: sumOf(group, column) }))
    .filter(({ amount }) => amount > 0)
    .sort((a, b) => b.amount - a.amount);
  const named = sums.length > SERIES.length ? SERIES.length - 1 : sums.length;
  const shares = sums
    .slice(0, named)
    .map((sum, i) => ({ ...sum, colour: sum.label === "unknown" ? COLOUR.slate : SERIES[i]! }));
  const others = sums.slice(named);
  const amount = others.reduce((sum, { amount }) => sum + amount, 0);
  return others.length ? [...shares, { label: `${others.length} others`, amount, colour: COLOUR.grey }] : shares;
}

interface Props extends CardProps {
  load: Load<Rows>;
  /** A column, or a rule, that sorts rows into shares. */
  by: string | ((row: Row) => string);
  sum: string;
}

export function SplitCard({ by, sum, ...card }: Props) {
  const keyOf = typeof by === "string" ? (row: Row) => textIn(row, by) || "unknown" : by;
  return (
    <RowsCard {...card} whole>
      {({ table, rows }) => {
        const shares = sharesByKey(rows, keyOf, sum);
        const unit = table.columns.find(({ name }) => name === sum)?.unit ?? "real";
        return shares.some(({ label }) => label !== "unknown") && <Split shares={shares} unit={unit} />;
      }}
    </RowsCard>
  );
}
