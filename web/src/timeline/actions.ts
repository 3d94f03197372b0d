// What the reader can do on the timeline, by pointer or by key.
import { firstEndingAfter } from "../data/items";
import type { EventQuery } from "../data/source";
import type { EventPlace } from "../data/types";
import { messageOf } from "../lib/useLoad";
import { type Params, push, replace } from "../state/location";
import { isDeep, rowHeight, rowOffset, type TrackLane } from "./layout";
import { keysIn, type Timeline } from "./model";
import { around, centred, formatSpan, lengthOf, type Span, spanOf } from "./span";

/** A patch that puts `key` into, or takes it out of, one of the URL's lists. */
export function listing(name: "pins" | "open" | "shut", key: string, listed: boolean): Params {
  const keys = keysIn(name);
  if (listed) keys.add(key);
  else keys.delete(key);
  return { [name]: [...keys].join(",") };
}

/** Open and shut alternate. A deep track is squeezed in between. */
export function cycleFold({ key, fold, track }: TrackLane) {
  push({ ...listing("open", key, fold === "squeezed" && isDeep(track)), ...listing("shut", key, fold === "open") });
}

export const selectRange = (range: Span) => push({ range: formatSpan(range), event: "", focus: "" });
export const clearSelection = () => push({ range: "", event: "" });

async function find(timeline: Timeline, query: EventQuery): Promise<EventPlace | null> {
  try {
    return await timeline.source.event(query);
  } catch (error) {
    timeline.error.value = messageOf(error);
    return null;
  }
}

/** Selects what was clicked, without moving the view. */
export async function pick(timeline: Timeline, query: EventQuery, zoom: boolean) {
  const event = await find(timeline, query);
  push({ event: event?.id, range: "" });
  if (event && zoom) timeline.jump(around(spanOf(event), 0.6));
}

/** Selects an event, and moves the view as little as will make it plain to see. */
export function goTo(timeline: Timeline, event: EventPlace, move = push) {
  const [span, view] = [spanOf(event), timeline.view.value];
  const tooThin = lengthOf(span) > 0 && lengthOf(span) < 3 * timeline.usPerPixel;
  const inSight = span.to >= view.from && span.from <= view.to;
  const length = tooThin ? lengthOf(span) * 25 : Math.max(lengthOf(view), lengthOf(span) * 1.25);
  const next = inSight && !tooThin ? view : centred((span.from + span.to) / 2, length);
  move({ event: event.id, range: "", zoom: timeline.zoomFor(next) });
}

export async function goToNearest(timeline: Timeline, track: number) {
  const at = timeline.timeAt(timeline.width.value / 2);
  const event = await find(timeline, { track, row: 0, at, within: lengthOf(timeline.bounds) });
  if (event) goTo(timeline, event);
}

/** Selects the event before or after the selected one in its row, as far as the row is fetched. */
export async function goToNeighbour(timeline: Timeline, step: -1 | 1) {
  const [event, pixels] = [timeline.selected.value, timeline.pixels.latest.value];
  if (!event || !pixels) return;
  const { track, row } = event;
  const items = pixels.tracks.get(track)?.rows[row] ?? [];
  const span = spanOf(event);
  const edge = ((step > 0 ? span.to : span.from) - pixels.from) / pixels.usPerPixel;
  const first = firstEndingAfter(items, edge);
  // Rounding may leave the event's own item at its edge, so the one beyond is tried too.
  for (const item of [items[first], items[first + step], items[first + 2 * step]]) {
    if (!item) continue;
    const pixel = step > 0 ? Math.max(edge, item.start) + 0.9 : Math.min(edge, item.end) - 0.9;
    const at = pixels.from + pixel * pixels.usPerPixel;
    const found = await find(timeline, { track, row, at, within: 2 * pixels.usPerPixel });
    if (found && Math.sign(found.start_us - event.start_us) === step) return goTo(timeline, found);
  }
}

/** Unfolds whatever hides an event, and scrolls to it. */
export function uncover(timeline: Timeline, { track, row }: Pick<EventPlace, "track" | "row">) {
  const group = timeline.groupKeyOf(track);
  if (!timeline.laneOf(track)) replace(listing("shut", group, false));
  if (!timeline.laneOf(track)) replace(listing("open", group, true));
  if (!timeline.laneOf(track)) replace({ tracks: "" });
  if (row > 0 && timeline.laneOf(track)?.fold === "shut") replace(listing("shut", String(track), false));
  const lane = timeline.laneOf(track);
  if (!lane || timeline.isFixed(lane)) return;
  const y = timeline.yOf(lane) + rowOffset(lane, row);
  const [top, bottom] = [timeline.fixedHeight.value, timeline.height.value];
  if (y < top || y + rowHeight(lane, row) > bottom)
    timeline.scrollTo(timeline.scrollTop.value + y - (top + bottom) / 2);
}

export function zoomToSelection(timeline: Timeline) {
  const event = timeline.selected.value;
  const span = event ? spanOf(event) : timeline.range.value;
  if (span) timeline.jump(around(span, 0.6));
}
