// Paints the lanes in sight from the last reply, moved and scaled to the present view.
import { palette } from "../../canvas/palette";
import type { Context } from "../../canvas/useCanvas";
import { firstEndingAfter, HUES, INSTANT_HUE, type Item } from "../../data/items";
import { compact } from "../../lib/format";
import { type Lane, PADDING, rowHeight, rowOffset, type TrackLane } from "../layout";
import type { Timeline } from "../model";
import { ticksOf } from "./ticks";

const LEAST_LABEL_WIDTH = 26;
const LEAST_LABEL_HEIGHT = 11;
const MOST_MEASURED = 5000;

/** A pixel `p` of the reply lies at `offset + p × scale` on a canvas that is `width` wide. */
interface Mapping {
  offset: number;
  scale: number;
  width: number;
}

const textWidths = new Map<string, number>();

function fitted(context: Context, text: string, room: number): string {
  let width = textWidths.get(text);
  if (width === undefined) {
    if (textWidths.size >= MOST_MEASURED) textWidths.clear();
    textWidths.set(text, (width = context.measureText(text).width));
  }
  return width <= room ? text : `${text.slice(0, Math.max(1, Math.floor((text.length * (room - 8)) / width)))}…`;
}

function drawRow(context: Context, items: Item[], names: string[], y: number, height: number, mapping: Mapping) {
  const { offset, scale, width } = mapping;
  const { fills, onHue } = palette.value;
  let style = -1;
  for (let i = firstEndingAfter(items, -offset / scale); i < items.length; i++) {
    const item = items[i]!;
    const left = Math.max(0, Math.round(offset + item.start * scale));
    if (left >= width) break;
    const length = Math.max(1, Math.min(width + 1, Math.round(offset + item.end * scale)) - left);
    const wanted = item.hue + HUES * item.density;
    if (wanted !== style) context.fillStyle = fills[(style = wanted)]!;
    if (item.hue === INSTANT_HUE && item.density === 0 && height >= LEAST_LABEL_HEIGHT) {
      context.fillRect(left, y, 1, height);
      context.fill(new Path2D(`M${left - 3.5} ${y}h8l-4 7z`));
      continue;
    }
    // A hairline parts neighbours of one colour.
    context.fillRect(left, y, length > 3 && item.density === 0 ? length - 1 : length, height);
    if (item.name && length >= LEAST_LABEL_WIDTH && height >= LEAST_LABEL_HEIGHT) {
      context.fillStyle = onHue;
      style = -1;
      context.fillText(fitted(context, names[item.name - 1]!, length - 7), left + 3, y + height / 2 + 0.5, length - 5);
    }
  }
}

function drawCounter(context: Context, lane: TrackLane, points: number[], top: number, end: number, mapping: Mapping) {
  const { offset, scale, width } = mapping;
  const [least, greatest] = [Math.min(0, lane.track.min ?? 0), Math.max(0, lane.track.max ?? 0)];
  const height = lane.height - 2 * PADDING - 1;
  const yOf = (value: number) => top + PADDING + height * (1 - (value - least) / (greatest - least || 1));
  const xOf = (i: number) => Math.max(-1, Math.min(width + 1, i < points.length ? offset + points[i]! * scale : end));
  const line = new Path2D();
  for (let i = 0; i < points.length; i += 4) {
    // Through the extremes of the pixel, so that a brief spike shows.
    for (const value of [points[i + 1]!, points[i + 2]!, points[i + 3]!]) line.lineTo(xOf(i), yOf(value));
    line.lineTo(xOf(i + 4), yOf(points[i + 3]!));
  }
  const area = new Path2D(line);
  area.lineTo(xOf(points.length), yOf(0));
  area.lineTo(xOf(0), yOf(0));
  context.fillStyle = palette.value.wash;
  context.fill(area);
  context.strokeStyle = palette.value.accent;
  context.lineWidth = 1;
  context.stroke(line);
  context.fillStyle = palette.value.muted;
  context.fillText(compact(greatest), 4, top + 10);
}

function drawTrack(context: Context, timeline: Timeline, lane: TrackLane) {
  const pixels = timeline.pixels.latest.value;
  const drawn = pixels?.tracks.get(lane.track.id);
  if (!pixels || !drawn) return;
  const scale = pixels.usPerPixel / timeline.usPerPixel;
  const mapping = { offset: timeline.xOf(pixels.from), scale, width: timeline.width.value };
  const top = timeline.yOf(lane);
  if (lane.track.kind === "counter") {
    const end = timeline.xOf(Math.min(pixels.to, (lane.group.run ?? timeline.list).end_us));
    return drawCounter(context, lane, drawn.points, top, end, mapping);
  }
  let lastY = -Infinity;
  for (const [row, items] of drawn.rows.entries()) {
    const [y, room] = [Math.round(top + rowOffset(lane, row)), rowHeight(lane, row)];
    const height = room >= 6 ? Math.floor(room) - 1 : Math.ceil(room);
    // Rows that fall on one line are drawn once: what is deeper lies inside what is above it.
    if (y === lastY || y + height < 0 || y > timeline.height.value) continue;
    drawRow(context, items, pixels.names, y, height, mapping);
    lastY = y;
  }
}

export function drawLanes(context: Context, timeline: Timeline) {
  const colours = palette.value;
  const width = timeline.width.value;
  const gridLines = ticksOf(timeline.view.value, width).times.map((time) => Math.round(timeline.xOf(time)));
  const drawLane = (lane: Lane) => {
    const top = timeline.yOf(lane);
    if (lane.kind === "group" || timeline.isFixed(lane)) {
      context.fillStyle = lane.kind === "group" ? colours.raised : colours.surface;
      context.fillRect(0, top, width, lane.height);
    }
    context.fillStyle = colours.grid;
    context.fillRect(0, top + lane.height - 1, width, 1);
    for (const x of gridLines) context.fillRect(x, top, 1, lane.height);
    if (lane.kind === "track") drawTrack(context, timeline, lane);
  };
  timeline.visible.value.forEach(drawLane);
  context.fillStyle = colours.muted;
  context.fillRect(0, timeline.fixedHeight.value - 1, width, 1);
}
