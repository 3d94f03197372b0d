// The cells beside a line or a function, and their headings, which sort.
import type { ComponentChildren } from "preact";
import type { Part } from "../charts/parts";
import { factsOf, tip } from "../charts/Tip";
import type { Row } from "../data/rows";
import { formatValue } from "../lib/format";
import { param, push } from "../state/location";
import type { Rows } from "../table/useRows";
import type { Order } from "./arrange";
import { lineName } from "./costs";
import { type Measure, measureNamed, valueOf } from "./measures";

/** The URL's order for a list, whose parameters begin with `prefix`. */
export function orderInUrl(prefix = ""): Order | undefined {
  const by = measureNamed(param(`${prefix}sort`));
  return by && { by, ascending: param(`${prefix}order`) === "asc" };
}

/** Largest first, then smallest first, then the list's own order. */
export function SortButton(props: { measure: Measure; prefix?: string; children?: ComponentChildren }) {
  const { measure, prefix = "", children } = props;
  const order = orderInUrl(prefix);
  const direction = order?.by.key !== measure.key ? "" : order.ascending ? "asc" : "desc";
  const next = { "": "desc", desc: "asc", asc: "" }[direction];
  const onClick = () => push({ [`${prefix}sort`]: next && measure.key, [`${prefix}order`]: next });
  return (
    <button class={`sorter ${direction}`} title={measure.about} aria-pressed={!!direction} onClick={onClick}>
      {children}
      {measure.heading}
    </button>
  );
}

const classOf = ({ look, heading }: Measure) => `gutter ${look ?? (heading.length > 7 ? "broad" : "")}`;

export function Headings({ measures, prefix }: { measures: Measure[]; prefix?: string }) {
  return (
    <>
      {measures.map((measure) => (
        <span key={measure.key} class={classOf(measure)}>
          <SortButton measure={measure} prefix={prefix} />
        </span>
      ))}
    </>
  );
}

/** The row's parts, as shares of `full`. */
export function Bar({ row, parts, full }: { row: Row; parts: Part[]; full: number }) {
  const shown = parts.map(({ of, colour }) => ({ colour, amount: of(row) ?? 0 })).filter(({ amount }) => amount > 0);
  return (
    <span class="fill">
      {shown.map(({ amount, colour }) => (
        <i key={colour} style={{ width: `${(100 * amount) / full}%`, background: colour }} />
      ))}
    </span>
  );
}

/** What fills a bar in each column. */
export const fullOf = (rows: Row[], measures: Measure[]) =>
  measures.map((measure) =>
    rows.reduce((most, row) => Math.max(most, valueOf(row, measure)), measure.unit === "fraction" ? 1 : 0),
  );

/** Figures below this share of a column's greatest are pale, so that the eye finds the others. */
const FAINT_SHARE = 0.01;

interface Props {
  row?: Row;
  table?: Rows;
  measures: Measure[];
  full: number[];
  sparkline?: ComponentChildren;
}

export function Cells({ row, table, measures, full, sparkline }: Props) {
  return (
    <>
      {measures.map((measure, i) => {
        const { key, look, parts, unit, facts } = measure;
        const value = valueOf(row, measure);
        if (!row || !table || !value) return <span key={key} class={classOf(measure)} />;
        const text = () => ({ heading: lineName(row), facts: factsOf(table, row, facts) });
        const faint = look !== "mark" && Math.abs(value) < FAINT_SHARE * full[i]!;
        return (
          <span key={key} class={`${classOf(measure)} ${faint ? "muted" : ""}`} {...tip(text)}>
            {look === "spark" ? sparkline : look !== "mark" && <Bar row={row} parts={parts} full={full[i]!} />}
            {look === "mark" ? <b>{value < 1 ? "leaks" : formatValue(value, unit)}</b> : formatValue(value, unit)}
          </span>
        );
      })}
    </>
  );
}
