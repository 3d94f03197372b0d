// The timeline's state. What can be shared is derived from the URL; the rest are signals here.
import { computed, signal } from "@preact/signals";
import type { RunSource } from "../data/source";
import type { EventDetails, PathSegment, TrackList } from "../data/types";
import { param, push, replace } from "../state/location";
import { type Lane, layOut, type TrackLane } from "./layout";
import { PixelCache } from "./pixels";
import { clamped, formatSpan, lengthOf, parseSpan, type Span } from "./span";
import type { Member } from "./together/members";

export const keysIn = (name: string) => new Set(param(name).split(",").filter(Boolean));

export class Timeline {
  readonly bounds: Span;
  readonly pixels: PixelCache;
  /** The size of the area in which tracks are drawn. */
  readonly width = signal(0);
  readonly height = signal(0);
  readonly scrollTop = signal(0);
  readonly selected = signal<EventDetails | null>(null);
  /** The critical path, while it is shown. */
  readonly path = signal<PathSegment[]>([]);
  /** A range that is still being dragged out. */
  readonly draft = signal<Span | undefined>(undefined);
  readonly error = signal<string | undefined>(undefined);
  /** Where the pointer is over the tracks, if it is. */
  readonly pointer = signal<{ x: number; y: number } | undefined>(undefined);

  readonly view = computed(() => clamped(parseSpan(param("zoom")) ?? this.bounds, this.bounds));
  readonly range = computed(() => parseSpan(param("range")));
  readonly layout = computed(() =>
    layOut(this.list.groups, {
      pins: keysIn("pins"),
      open: keysIn("open"),
      shut: keysIn("shut"),
      filter: param("tracks"),
    }),
  );

  /** Pinned lanes stay at the top, unless they would leave little room for the others. */
  readonly fixedHeight = computed(() => {
    const { pinnedHeight } = this.layout.value;
    return pinnedHeight < 0.7 * this.height.value ? pinnedHeight : 0;
  });

  /** The lanes in sight. Fixed ones come last, since they are drawn over the rest. */
  readonly visible = computed(() => {
    const { lanes } = this.layout.value;
    const inSight = (lane: Lane) =>
      this.yOf(lane) + lane.height > this.fixedHeight.value && this.yOf(lane) < this.height.value;
    return [
      ...lanes.filter((lane) => !this.isFixed(lane) && inSight(lane)),
      ...lanes.filter((lane) => this.isFixed(lane)),
    ];
  });

  private readonly lanesByKey = computed(() => new Map(this.layout.value.lanes.map((lane) => [lane.key, lane])));

  constructor(
    readonly source: RunSource,
    readonly list: TrackList,
    /** The runs, if several share the timeline. */
    readonly members: Member[] = [],
  ) {
    // A little room at each end keeps the first and the last event off the edges.
    const room = Math.max(list.end_us - list.start_us, 1) * 0.005;
    this.bounds = { from: list.start_us - room, to: list.end_us + room };
    this.pixels = new PixelCache(source, this.error);
  }

  isFixed(lane: Lane): boolean {
    return lane.top < this.fixedHeight.value;
  }

  yOf(lane: Lane): number {
    return this.isFixed(lane) ? lane.top : lane.top - this.scrollTop.value;
  }

  xOf(time: number): number {
    return (time - this.view.value.from) / this.usPerPixel;
  }

  timeAt(x: number): number {
    return this.view.value.from + x * this.usPerPixel;
  }

  get usPerPixel(): number {
    return lengthOf(this.view.value) / Math.max(1, this.width.value);
  }

  laneOf(track: number): TrackLane | undefined {
    const lane = this.lanesByKey.value.get(String(track));
    return lane?.kind === "track" ? lane : undefined;
  }

  laneAt(y: number): Lane | undefined {
    return this.visible.value.findLast((lane) => y >= this.yOf(lane) && y < this.yOf(lane) + lane.height);
  }

  /** What to add to a time here to get the one that a rank recorded. */
  clockOffsetOf(rank: string, member = this.members[0]): number {
    const group = (member ?? this).list.groups.find((group) => String(group.rank) === rank);
    return (group?.clock_offset_us ?? 0) - (member?.shift ?? 0);
  }

  groupKeyOf(track: number): string {
    return `g${this.list.groups.findIndex((group) => group.tracks.some(({ id }) => id === track))}`;
  }

  /** Where a track is shown: its own lane, or else the heading of its group. */
  standInFor(track: number): Lane | undefined {
    return this.laneOf(track) ?? this.lanesByKey.value.get(this.groupKeyOf(track));
  }

  /** The value of the URL's `zoom` for a view. */
  zoomFor(span: Span): string {
    const view = clamped(span, this.bounds);
    return view === this.bounds ? "" : formatSpan(view);
  }

  /** Changes the view as part of a gesture. */
  glide(span: Span) {
    replace({ zoom: this.zoomFor(span) });
  }

  /** Changes the view in a way that Back undoes. */
  jump(span: Span) {
    push({ zoom: this.zoomFor(span) });
  }

  scrollTo(top: number) {
    this.scrollTop.value = Math.round(Math.max(0, Math.min(top, this.layout.value.height - this.height.value)));
  }
}
