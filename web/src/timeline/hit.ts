// What lies under a point of the canvas.
import { type Item, nearest } from "../data/items";
import type { EventQuery } from "../data/source";
import { rowAt, type TrackLane } from "./layout";
import type { Timeline } from "./model";

/** How far, in pixels, the pointer may miss a thin event. */
const REACH = 4;

export interface Hit {
  lane: TrackLane;
  /** Asks for the event there. */
  query: EventQuery;
  item?: Item;
  name?: string;
  /** A counter's value at that time. */
  value?: number;
}

export function hitAt(timeline: Timeline, x: number, y: number): Hit | undefined {
  const lane = timeline.laneAt(y);
  if (lane?.kind !== "track") return undefined;
  const row = rowAt(lane, y - timeline.yOf(lane));
  const [at, within] = [timeline.timeAt(x), REACH * timeline.usPerPixel];
  const hit: Hit = { lane, query: { track: lane.track.id, row, at, within } };

  const pixels = timeline.pixels.latest.value;
  const drawn = pixels?.tracks.get(lane.track.id);
  if (!pixels || !drawn) return hit;
  const pixel = (at - pixels.from) / pixels.usPerPixel;
  for (let i = 0; i < drawn.points.length && drawn.points[i]! <= pixel; i += 4) hit.value = drawn.points[i + 3];
  const items = drawn.rows[row] ?? [];
  hit.item = items[nearest(items, pixel, within / pixels.usPerPixel) ?? -1];
  hit.name = pixels.names[(hit.item?.name ?? 0) - 1];
  return hit;
}
