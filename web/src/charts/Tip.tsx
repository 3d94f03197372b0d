// The one tooltip that all charts share. It follows the pointer, or the keyboard's focus.
import { signal } from "@preact/signals";
import { Fragment, type ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Row } from "../data/rows";
import type { Unit } from "../data/types";
import { columnLabel, formatValue } from "../lib/format";
import { params } from "../state/location";
import { cellText } from "../table/Row";
import type { Rows } from "../table/useRows";
import type { Part } from "./parts";

export type Fact = [label: string, value: ComponentChildren];

export interface TipText {
  heading: string;
  facts: Fact[];
}

const OFFSET = 14;
const shown = signal<TipText & { x: number; y: number }>();

export const showTip = (text: TipText, x: number, y: number) => void (shown.value = { ...text, x, y });
export const hideTip = () => void (shown.value = undefined);

/** Props that give an element a tooltip. */
export const tip = (text: () => TipText) => ({
  onPointerMove: (event: PointerEvent) => showTip(text(), event.clientX, event.clientY),
  onPointerLeave: hideTip,
  onFocus: (event: FocusEvent) => {
    const { x, y, width, height } = (event.currentTarget as Element).getBoundingClientRect();
    showTip(text(), x + width / 2, y + height / 2);
  },
  onBlur: hideTip,
});

/** The row's known values in `columns`, by default those that are not details. */
export function factsOf({ table, page }: Rows, row: Row, columns?: string[]): Fact[] {
  return table.columns
    .filter(({ name, unit, detail }) =>
      columns ? columns.includes(name) : !detail && name !== "name" && unit !== "depth",
    )
    .map((column): Fact => [columnLabel(column.name), cellText(row[column.name] ?? null, column, page)])
    .filter(([, text]) => text);
}

export const factsOfParts = (row: Row, parts: Part[], unit: Unit): Fact[] =>
  parts.map(({ label, of }) => [label, formatValue(of(row) ?? null, unit) || "unknown"]);

export function Facts({ facts }: { facts: Fact[] }) {
  return (
    <dl class="facts-list">
      {facts.map(([label, value], i) => (
        <Fragment key={i}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

/** The style that puts a tooltip beside a point, on the side that has room in an area of that size. */
export const beside = (x: number, y: number, width: number, height: number) => ({
  ...(x < width / 2 ? { left: x + OFFSET } : { right: width - x + OFFSET }),
  ...(y < height / 2 ? { top: y + OFFSET } : { bottom: height - y + OFFSET }),
});

export function Tip() {
  // What the pointer was over is gone after a click, and so never tells that the pointer has left.
  useEffect(() => params.subscribe(hideTip), []);
  if (!shown.value) return null;
  const { heading, facts, x, y } = shown.value;
  return (
    <div class="tooltip floating" role="tooltip" style={beside(x, y, innerWidth, innerHeight)}>
      <b>{heading}</b>
      <Facts facts={facts} />
    </div>
  );
}
