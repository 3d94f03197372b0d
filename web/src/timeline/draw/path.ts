// Paints the critical path: all else is veiled, its segments are underlined by class, and lines join its tracks.
import { palette } from "../../canvas/palette";
import type { Context } from "../../canvas/useCanvas";
import { ROW_HEIGHT } from "../layout";
import type { Timeline } from "../model";
import { type Box, boxOf } from "./selection";

const VEIL_OPACITY = 0.72;
const UNDERLINE = 3;
/** Narrower segments are drawn at most once in this many pixels, which bounds the work of a frame. */
const LEAST_WIDTH = 1;
const LEAST_NAMED = 30;

interface Piece extends Box {
  track: number;
  class: string;
  name: string;
}

function piecesInView(timeline: Timeline): Piece[] {
  const { from, to } = timeline.view.value;
  const least = LEAST_WIDTH * timeline.usPerPixel;
  const pieces: Piece[] = [];
  let drawnUpTo = from - least;
  for (const segment of timeline.path.value) {
    if (segment.start_us > to) break;
    const end = segment.start_us + segment.duration_us;
    const box = end >= drawnUpTo + least && boxOf(timeline, segment);
    if (!box) continue;
    pieces.push({ ...box, track: segment.track, class: segment.class, name: segment.name });
    drawnUpTo = end;
  }
  return pieces;
}

/** A squeezed track has no names, so the path's go below it where they fit. */
function drawName(context: Context, { name, left, right, top, height }: Piece) {
  const start = Math.max(0, left) + 2;
  if (right - start < LEAST_NAMED) return;
  context.fillStyle = palette.value.text;
  if (context.measureText(name).width < right - start) context.fillText(name, start, top + height + ROW_HEIGHT / 2);
}

export function drawPath(context: Context, timeline: Timeline) {
  if (timeline.path.value.length === 0) return;
  const pieces = piecesInView(timeline);
  const [veil, joins] = [new Path2D(), new Path2D()];
  veil.rect(0, 0, timeline.width.value, timeline.height.value);
  pieces.forEach(({ left, right, top, height, track }, i) => {
    // Wound the other way, which makes a hole.
    veil.rect(right, top, left - right, height);
    const before = pieces[i - 1];
    if (!before || before.track === track) return;
    joins.moveTo(left, before.top + before.height);
    joins.lineTo(left, top + height);
  });
  context.save();
  context.globalAlpha = VEIL_OPACITY;
  context.fillStyle = palette.value.surface;
  context.fill(veil);
  context.globalAlpha = 0.5;
  context.strokeStyle = palette.value.text;
  context.lineWidth = 1;
  context.stroke(joins);
  context.restore();
  for (const piece of pieces) {
    context.fillStyle = palette.value.classes.get(piece.class) ?? palette.value.text;
    context.fillRect(piece.left, piece.top + piece.height - 1, piece.right - piece.left, UNDERLINE);
  }
  for (const piece of pieces) if (piece.height < ROW_HEIGHT - 1) drawName(context, piece);
}
