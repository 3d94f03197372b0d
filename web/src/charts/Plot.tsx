// A drawing area that fills its card, with axes.
import { type ScaleContinuousNumeric, scaleLinear, scaleLog } from "d3-scale";
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Unit } from "../data/types";
import { formatTick, moment } from "../lib/format";
import { useResize } from "../lib/useResize";

export type Scale = ScaleContinuousNumeric<number, number>;

export interface Axis {
  domain: [number, number];
  /** Without one, the axis has no ticks. */
  unit?: Unit;
  log?: boolean;
  title?: string;
}

export interface Area {
  x: Scale;
  y: Scale;
  width: number;
  height: number;
}

const MARGIN = { top: 14, right: 18, bottom: 22, left: 58 };
const TITLE_ROOM = 16;
const RATE_ROOM = 24;

function ticksOf(scale: Scale, { unit, log }: Axis, most: number): [position: number, label: string][] {
  if (!unit) return [];
  const all = scale.ticks(log ? 20 : Math.max(2, most));
  const whole = unit === "number" || unit === "count" || unit === "bytes";
  const values = all.filter((value) => (log ? /^1e/.test(value.toExponential()) : !whole || Number.isInteger(value)));
  // A narrow stretch of a long run needs more than three digits.
  const step = values.length > 1 ? values[1]! - values[0]! : 1;
  return values.map((value) => [scale(value), unit === "us" ? moment(value, step) : formatTick(value, unit)]);
}

interface Props {
  x: Axis;
  y: Axis;
  /** The least height. */
  height: number;
  children: (area: Area) => ComponentChildren;
}

export function Plot({ x: across, y: up, height: least, children }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useResize(box, (width, height) => setSize({ width, height }));
  const left = MARGIN.left + (up.unit?.endsWith("/s") ? RATE_ROOM : 0);
  const width = size.width - left - MARGIN.right;
  const height = size.height - MARGIN.top - MARGIN.bottom - (across.title ? TITLE_ROOM : 0);

  const scaleOf = ({ log, domain: [from, to] }: Axis): Scale =>
    (log ? scaleLog() : scaleLinear()).domain([from, to > from ? to : from + 1]);
  const x = scaleOf(across).range([0, width]);
  const y = scaleOf(up).range([height, 0]);
  if (!up.log) y.nice(Math.max(2, height / 45));
  return (
    <div ref={box} class="plot" style={{ minHeight: least }}>
      {width > 0 && height > 0 && (
        <svg width={size.width} height={size.height}>
          <g transform={`translate(${left} ${MARGIN.top})`}>
            <g aria-hidden="true">
              {ticksOf(y, up, height / 45).map(([at, label]) => (
                <g key={at} transform={`translate(0 ${at})`}>
                  <line class="grid" x2={width} />
                  <text x={-8} dy="0.35em" text-anchor="end">
                    {label}
                  </text>
                </g>
              ))}
              {ticksOf(x, across, width / 110).map(([at, label]) => (
                <g key={at} transform={`translate(${at} 0)`}>
                  <line class="grid" y2={height} />
                  <text y={height + 16} text-anchor="middle">
                    {label}
                  </text>
                </g>
              ))}
              {across.title && (
                <text x={width / 2} y={height + 16 + TITLE_ROOM} text-anchor="middle">
                  {across.title}
                </text>
              )}
            </g>
            {children({ x, y, width, height })}
          </g>
        </svg>
      )}
    </div>
  );
}
