import { palette } from "../canvas/palette";
import { type Context, useCanvas } from "../canvas/useCanvas";
import { duration, moment } from "../lib/format";
import { drawRange } from "./draw/selection";
import { ticksOf } from "./draw/ticks";
import { follow, onWheel, selecting } from "./gestures";
import type { Timeline } from "./model";
import { lengthOf } from "./span";

const HEIGHT = 22;

function drawRuler(context: Context, timeline: Timeline) {
  const colours = palette.value;
  const { step, times } = ticksOf(timeline.view.value, timeline.width.value);
  context.fillStyle = colours.muted;
  for (const time of times) {
    const x = Math.round(timeline.xOf(time));
    context.fillRect(x, HEIGHT - 8, 1, 8);
    context.fillText(moment(time, step), x + 4, HEIGHT / 2);
  }
  drawRange(context, timeline, HEIGHT);
  const range = timeline.draft.value ?? timeline.range.value;
  if (!range) return;
  const [left, right] = [Math.max(0, timeline.xOf(range.from)), Math.min(timeline.width.value, timeline.xOf(range.to))];
  if (left > right) return;
  const text = duration(lengthOf(range));
  const width = context.measureText(text).width + 12;
  context.fillStyle = colours.accent;
  context.fillRect((left + right - width) / 2, 2, width, HEIGHT - 4);
  context.fillStyle = colours.surface;
  context.fillText(text, (left + right - width) / 2 + 6, HEIGHT / 2);
}

export function Ruler({ timeline }: { timeline: Timeline }) {
  const canvas = useCanvas(
    () => [timeline.width.value, HEIGHT],
    (context) => drawRuler(context, timeline),
  );
  return (
    <canvas
      ref={canvas}
      class="ruler"
      role="img"
      aria-label="Ruler"
      onPointerDown={(event) => follow(event, selecting(timeline, event.offsetX))}
      onWheel={(event) => onWheel(timeline, event, event.offsetX / timeline.width.value, false)}
    />
  );
}
