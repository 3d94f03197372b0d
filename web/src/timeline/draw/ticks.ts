import { roundStep } from "../../lib/format";
import { lengthOf, type Span } from "../span";

const LEAST_GAP = 110;

/** Round times within `span`, far enough apart at `width` pixels to be labelled. */
export function ticksOf(span: Span, width: number): { step: number; times: number[] } {
  const step = roundStep((lengthOf(span) * LEAST_GAP) / width);
  const first = Math.ceil(span.from / step);
  const length = Math.floor(span.to / step) - first + 1;
  return { step, times: Array.from({ length }, (_, i) => (first + i) * step) };
}
