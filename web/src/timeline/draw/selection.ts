// Paints over the lanes: the selected range, the selected event and the arrows of its links.
import { palette } from "../../canvas/palette";
import type { Context } from "../../canvas/useCanvas";
import type { EventPlace } from "../../data/types";
import { rowHeight, rowOffset } from "../layout";
import type { Timeline } from "../model";
import { spanOf } from "../span";

/** Paths far beyond the canvas are slow to draw, and lose precision. */
const FARTHEST = 20_000;

export interface Box {
  left: number;
  right: number;
  top: number;
  height: number;
}

const near = (x: number) => Math.max(-FARTHEST, Math.min(FARTHEST, x));

export function boxOf(timeline: Timeline, event: Omit<EventPlace, "id" | "kind">): Box | undefined {
  const lane = timeline.standInFor(event.track);
  if (!lane) return undefined;
  const { from, to } = spanOf(event);
  const left = near(timeline.xOf(from));
  const top = timeline.yOf(lane) + (lane.kind === "track" ? rowOffset(lane, event.row) : 0);
  const height = lane.kind === "track" ? Math.max(2, rowHeight(lane, event.row) - 1) : lane.height;
  // What has scrolled under the pinned lanes must not be marked on top of them.
  const covered = !timeline.isFixed(lane) && top < timeline.fixedHeight.value;
  return {
    left,
    right: Math.max(left + 1, near(timeline.xOf(to))),
    top: covered ? Math.min(top, -2 * height) : top,
    height,
  };
}

function outline(context: Context, box: Box, width: number) {
  context.lineWidth = width;
  context.strokeRect(box.left, box.top, box.right - box.left, box.height);
}

function arrow(context: Context, from: Box, to: Box) {
  const [x0, y0] = [from.left, from.top + from.height / 2];
  const [x1, y1] = [to.left - 1, to.top + to.height / 2];
  const bend = Math.max(30, Math.min(150, Math.abs(x1 - x0) / 2));
  context.lineWidth = 1.5;
  context.stroke(new Path2D(`M${x0} ${y0}C${x0 + bend} ${y0} ${x1 - bend} ${y1} ${x1 - 6} ${y1}`));
  context.fill(new Path2D(`M${x1} ${y1}l-8 -4v8z`));
}

export function drawRange(context: Context, timeline: Timeline, height: number) {
  const range = timeline.draft.value ?? timeline.range.value;
  if (!range) return;
  const [left, right] = [Math.round(near(timeline.xOf(range.from))), Math.round(near(timeline.xOf(range.to)))];
  context.fillStyle = palette.value.wash;
  context.fillRect(left, 0, right - left, height);
  context.fillStyle = palette.value.accent;
  for (const x of [left, right]) context.fillRect(x, 0, 1, height);
}

export function drawSelectedEvent(context: Context, timeline: Timeline) {
  const event = timeline.selected.value;
  const box = event && boxOf(timeline, event);
  if (!event || !box) return;
  context.strokeStyle = context.fillStyle = palette.value.text;
  outline(context, box, 2);
  for (const link of event.links) {
    const other = boxOf(timeline, link);
    if (!other) continue;
    outline(context, other, 1);
    if (link.relation === "launches" || link.relation === "flows to") arrow(context, box, other);
    else arrow(context, other, box);
  }
}
