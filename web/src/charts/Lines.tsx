// Values that hold from one row to the next, such as memory in use, with a cursor that reads them.
import { useMemo, useState } from "preact/hooks";
import { amountIn, greatest, type Row } from "../data/rows";
import type { Unit } from "../data/types";
import { formatValue } from "../lib/format";
import { go } from "../state/location";
import { Legend } from "./Card";
import { type Part, partsIn } from "./parts";
import { type Area, type Axis, Plot } from "./Plot";
import { hideTip, showTip, type TipText } from "./Tip";

/** The points to ask of a series: about one for each pixel. */
export const CHART_POINTS = "1200";

/** A shorter drag is a click. */
const LEAST_DRAG = 5;

interface Props {
  /** In the order of `along`. */
  rows: Row[];
  along: Omit<Axis, "domain"> & { column: string };
  /** The first is filled, and its peak is marked. */
  parts: Part[];
  unit: Unit;
  height?: number;
  describe: (row: Row) => TipText;
  href: (row: Row) => string | undefined;
  onRange?: (from: number, to: number) => void;
}

function Curves({ rows, along, parts, area: { x, y, width, height } }: Props & { area: Area }) {
  const paths = useMemo(
    () =>
      parts.map(({ of }) => {
        const known = rows.filter((row) => of(row) !== undefined);
        const at = (row: Row) => x(amountIn(row, along.column)).toFixed(1);
        const steps = known.map((row) => `H${at(row)}V${y(of(row)!).toFixed(1)}`).join("");
        return {
          line: `M${at(known[0]!)} ${y(of(known[0]!)!)}${steps}H${width}`,
          close: `V${height}H${at(known[0]!)}Z`,
        };
      }),
    [rows, width, height],
  );
  return (
    <>
      <path d={paths[0]!.line + paths[0]!.close} fill={parts[0]!.colour} opacity={0.15} />
      {paths.map(({ line }, i) => <path key={i} class="line" d={line} stroke={parts[i]!.colour} />).reverse()}
    </>
  );
}

function Cursor({ rows, along, parts, describe, href, onRange, area, peak }: Props & { area: Area; peak: number }) {
  const { x, y, width, height } = area;
  const [index, setIndex] = useState<number>();
  const [drag, setDrag] = useState<{ from: number; to: number }>();
  const place = (i: number) => x(amountIn(rows[i], along.column));
  const offsetOf = (event: PointerEvent) =>
    Math.max(0, Math.min(width, event.clientX - (event.currentTarget as Element).getBoundingClientRect().x));
  const follow = (i: number | undefined) => {
    const row = rows[i ?? -1];
    const target = row && href(row);
    if (target) go(target);
  };
  const leave = () => {
    setIndex(undefined);
    hideTip();
  };

  const onPointerMove = (event: PointerEvent) => {
    const offset = offsetOf(event);
    if (drag) setDrag({ ...drag, to: offset });
    // The peak attracts the cursor, since it is the row most often wanted and may be far under a pixel wide.
    const i =
      Math.abs(place(peak) - offset) < LEAST_DRAG
        ? peak
        : Math.max(
            0,
            rows.findLastIndex((_, i) => place(i) <= offset),
          );
    setIndex(i);
    showTip(describe(rows[i]!), event.clientX, event.clientY);
  };
  const onPointerDown = (event: PointerEvent) => {
    if (event.button !== 0) return;
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    setDrag({ from: offsetOf(event), to: offsetOf(event) });
  };
  const onPointerUp = (event: PointerEvent) => {
    if (!drag) return;
    setDrag(undefined);
    const [from, to] = [Math.min(drag.from, offsetOf(event)), Math.max(drag.from, offsetOf(event))];
    if (to - from < LEAST_DRAG) follow(index);
    else onRange?.(x.invert(from), x.invert(to));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter") return follow(index ?? peak);
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const i = index === undefined ? peak : Math.max(0, Math.min(rows.length - 1, index + step));
    const box = (event.currentTarget as Element).getBoundingClientRect();
    setIndex(i);
    showTip(describe(rows[i]!), box.x + place(i), box.y + height / 2);
  };

  const row = rows[index ?? -1];
  const handlers = { onPointerMove, onPointerDown, onPointerUp, onKeyDown, onPointerLeave: leave, onBlur: leave };
  return (
    <>
      {drag && onRange && (
        <rect class="brush" x={Math.min(drag.from, drag.to)} width={Math.abs(drag.to - drag.from)} height={height} />
      )}
      {row && (
        <g transform={`translate(${place(index!)} 0)`}>
          <line class="rule" y2={height} />
          <circle cy={y(parts[0]!.of(row) ?? 0)} r={3} fill={parts[0]!.colour} />
        </g>
      )}
      <rect
        class="surface"
        width={width}
        height={height}
        tabindex={0}
        role="img"
        aria-label={`${parts[0]!.label}; the arrow keys read the values`}
        {...handlers}
      />
    </>
  );
}

export function Lines(given: Props) {
  const { rows, along, unit, height = 190 } = given;
  const parts = partsIn(rows, given.parts);
  if (parts.length === 0) return <p class="remark">All values are zero.</p>;
  const props = { ...given, parts };
  // Of equal peaks, the tables describe the last.
  const highest = ({ of }: Part) => greatest(rows.toReversed(), (row) => of(row) ?? 0)!;
  const top = Math.max(...parts.map((part) => part.of(highest(part)) ?? 0));
  const peak = highest(parts[0]!);
  const value = parts[0]!.of(peak) ?? 0;
  const domain: Axis["domain"] = [amountIn(rows[0], along.column), amountIn(rows.at(-1), along.column)];
  return (
    <>
      <Plot x={{ ...along, domain }} y={{ domain: [0, top], unit }} height={height}>
        {(area) => {
          const [x, y] = [area.x(amountIn(peak, along.column)), area.y(value)];
          return (
            <>
              <Curves {...props} area={area} />
              <circle cx={x} cy={y} r={3.5} fill="var(--text)" />
              <text class="callout" x={x} y={y - 7} text-anchor={x > area.width / 2 ? "end" : "start"}>
                Peak {formatValue(value, unit)}
              </text>
              <Cursor {...props} area={area} peak={rows.indexOf(peak)} />
            </>
          );
        }}
      </Plot>
      {given.parts.length > 1 && <Legend entries={parts} />}
    </>
  );
}
