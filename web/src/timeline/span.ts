// Stretches of time, in microseconds, and their form in the URL.
import { amountIn, type Row } from "../data/rows";

export interface Span {
  from: number;
  to: number;
}

/** The narrowest view: ten nanoseconds. */
const LEAST_LENGTH = 0.01;

export const lengthOf = (span: Span) => span.to - span.from;
export const spanOf = (event: { start_us: number; duration_us: number | null }): Span => ({
  from: event.start_us,
  to: event.start_us + (event.duration_us ?? 0),
});
export const spanOfRow = (row?: Row) =>
  spanOf({ start_us: amountIn(row, "start_us"), duration_us: amountIn(row, "duration_us") });

export function parseSpan(text: string): Span | undefined {
  const [from = NaN, to = NaN] = text.split(",").map(Number);
  return Number.isFinite(to - from) && from < to ? { from, to } : undefined;
}

/** Keeps digits to a millionth of the length, which is far below a pixel. */
export function formatSpan(span: Span): string {
  const digits = Math.min(8, Math.max(0, Math.ceil(6 - Math.log10(lengthOf(span)))));
  return [span.from, span.to].map((time) => Number(time.toFixed(digits))).join(",");
}

export const shifted = (span: Span, by: number): Span => ({ from: span.from + by, to: span.to + by });

export const centred = (time: number, length: number): Span => ({ from: time - length / 2, to: time + length / 2 });

/** A view of which `span` takes the share `fill`. An instant gets some microseconds around it. */
export const around = (span: Span, fill: number) => centred((span.from + span.to) / 2, (lengthOf(span) || 5) / fill);

/** Scales by `factor` while the time at `anchor`, a fraction of the width, stays in place. */
export function zoomed(span: Span, factor: number, anchor: number): Span {
  const length = Math.max(LEAST_LENGTH, lengthOf(span) * factor);
  const from = span.from + anchor * (lengthOf(span) - length);
  return { from, to: from + length };
}

export function clamped(span: Span, bounds: Span): Span {
  const length = Math.max(LEAST_LENGTH, lengthOf(span));
  if (length >= lengthOf(bounds)) return bounds;
  const from = Math.min(Math.max(span.from, bounds.from), bounds.to - length);
  return { from, to: from + length };
}
