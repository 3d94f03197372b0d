// Holds the last timeline reply, which is drawn rescaled while the next is on its way.
// Only one reply is kept and one request is in flight, so memory and load do not grow with the trace.
import { type Signal, signal } from "@preact/signals";
import { type Item, unpack } from "../data/items";
import type { RunSource, TimelineQuery } from "../data/source";
import { messageOf } from "../lib/useLoad";
import type { TrackLane } from "./layout";
import { lengthOf, type Span } from "./span";

/** Fetched on each side, as a share of the view, so that a pan does not uncover a blank. */
const MARGIN = 0.25;
const MOST_PIXELS = 16_384;

export interface Pixels extends Span {
  usPerPixel: number;
  names: string[];
  tracks: Map<number, { rows: Item[][]; points: number[] }>;
}

export interface Need {
  view: Span;
  width: number;
  lanes: TrackLane[];
  /** Lanes just out of sight, which are fetched along but never cause a request. */
  nearby: TrackLane[];
}

function satisfies(query: TimelineQuery, { view, width, lanes }: Need): boolean {
  const slack = (lengthOf(view) * MARGIN) / 3;
  const scale = lengthOf(query) / query.width / (lengthOf(view) / width);
  const holds = ({ track, fold }: TrackLane) =>
    query.tracks.includes(track.id) && (fold === "shut" || !query.collapsed.includes(track.id));
  return (
    Math.abs(scale - 1) < 1e-3 && query.from <= view.from - slack && query.to >= view.to + slack && lanes.every(holds)
  );
}

function queryFor({ view, width, lanes, nearby }: Need): TimelineQuery {
  const step = lengthOf(view) / width;
  const margin = Math.ceil(width * MARGIN);
  // Whole pixels from time 0, so that merged events do not shimmer during a pan.
  const from = (Math.floor(view.from / step) - margin) * step;
  const pixels = width + 2 * margin;
  const all = [...lanes, ...nearby];
  const ids = (some: TrackLane[]) => some.map((lane) => lane.track.id);
  return {
    from,
    to: from + pixels * step,
    width: pixels,
    tracks: ids(all),
    collapsed: ids(all.filter((lane) => lane.fold === "shut")),
  };
}

export class PixelCache {
  readonly latest = signal<Pixels | undefined>(undefined);
  readonly busy = signal(true);
  private need: Need | undefined;
  private asked: TimelineQuery | undefined;
  private fetching = false;

  constructor(
    private readonly source: RunSource,
    private readonly error: Signal<string | undefined>,
  ) {}

  want(need: Need) {
    this.need = { ...need, width: Math.min(need.width, MOST_PIXELS / 2) };
    if (!this.fetching) void this.catchUp();
  }

  private async catchUp() {
    this.fetching = true;
    while (this.need?.lanes.length && !(this.asked && satisfies(this.asked, this.need))) {
      this.busy.value = true;
      const need = this.need;
      this.asked = queryFor(need);
      try {
        await this.fetch(this.asked);
      } catch (error) {
        this.error.value = messageOf(error);
        // The next move tries again.
        this.asked = undefined;
        break;
      }
      if (need === this.need) break;
    }
    this.fetching = false;
    this.busy.value = false;
  }

  private async fetch(query: TimelineQuery) {
    const { from_us: from, to_us: to, width, names, tracks } = await this.source.timeline(query);
    const unpacked = tracks.map(({ id, rows = [], points = [] }) => [id, { rows: rows.map(unpack), points }] as const);
    this.latest.value = { from, to, usPerPixel: (to - from) / width, names, tracks: new Map(unpacked) };
    this.error.value = undefined;
  }
}
