// The whole run at a glance: how busy its busiest tracks are, and where the view lies.
import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { palette } from "../canvas/palette";
import { type Context, useCanvas } from "../canvas/useCanvas";
import { FULL_DENSITY, unpack } from "../data/items";
import { messageOf } from "../lib/useLoad";
import { type CanvasEvent, follow, onWheel } from "./gestures";
import type { Timeline } from "./model";
import { centred, lengthOf, shifted } from "./span";

const HEIGHT = 30;
const BUCKETS = 400;
const MOST_TRACKS = 32;

/** For each bucket of the run, how busy it is beside the busiest. */
async function loadActivity({ source, list, bounds }: Timeline): Promise<number[]> {
  const tracks = list.groups
    .flatMap((group) => group.tracks.filter((track) => track.kind === "spans"))
    .sort((a, b) => b.events - a.events)
    .slice(0, MOST_TRACKS)
    .map((track) => track.id);
  if (tracks.length === 0) return [];
  const reply = await source.timeline({ ...bounds, width: BUCKETS, tracks, collapsed: [] });
  const activity = new Array<number>(BUCKETS).fill(0);
  for (const { rows = [] } of reply.tracks) {
    for (const { start, end, density } of rows.flatMap(unpack)) {
      const weight = (density / FULL_DENSITY || 1) / rows.length;
      for (let bucket = start; bucket < Math.min(end, BUCKETS); bucket++) activity[bucket]! += weight;
    }
  }
  const most = Math.max(...activity) || 1;
  return activity.map((value) => value / most);
}

function drawMinimap(context: Context, timeline: Timeline, activity: number[]) {
  const colours = palette.value;
  const width = timeline.width.value;
  const xOf = (time: number) => ((time - timeline.bounds.from) / lengthOf(timeline.bounds)) * width;
  const left = Math.min(width - 3, xOf(timeline.view.value.from));
  const length = Math.max(3, xOf(timeline.view.value.to) - left);
  context.fillStyle = colours.fills[0]!;
  activity.forEach((share, i) => {
    const [from, to] = [Math.round((i * width) / BUCKETS), Math.round(((i + 1) * width) / BUCKETS)];
    const height = Math.ceil(share * (HEIGHT - 6));
    context.fillRect(from, HEIGHT - height, to - from, height);
  });
  context.fillStyle = colours.raised;
  context.globalAlpha = 0.7;
  context.fillRect(0, 0, left, HEIGHT);
  context.fillRect(left + length, 0, width, HEIGHT);
  context.globalAlpha = 1;
  context.strokeStyle = colours.accent;
  context.strokeRect(left + 0.5, 0.5, length - 1, HEIGHT - 1);
}

export function Minimap({ timeline }: { timeline: Timeline }) {
  const activity = useSignal<number[]>([]);
  useEffect(() => {
    loadActivity(timeline).then(
      (loaded) => (activity.value = loaded),
      (error) => (timeline.error.value = messageOf(error)),
    );
  }, []);
  const canvas = useCanvas(
    () => [timeline.width.value, HEIGHT],
    (context) => drawMinimap(context, timeline, activity.value),
  );

  // Dragging the view's window moves it, and dragging elsewhere draws a new one.
  const onPointerDown = (event: CanvasEvent<PointerEvent>) => {
    const { bounds } = timeline;
    const view = timeline.view.value;
    const scale = lengthOf(bounds) / timeline.width.value;
    const time = bounds.from + event.offsetX * scale;
    const grabbed = view !== bounds && time >= view.from - 3 * scale && time <= view.to + 3 * scale;
    const drawn = (by: number) => ({ from: Math.min(time, time + by), to: Math.max(time, time + by) });
    follow(event, {
      move: (dx) => timeline.glide(grabbed ? shifted(view, dx * scale) : drawn(dx * scale)),
      click: () => timeline.jump(centred(time, lengthOf(view))),
    });
  };
  return (
    <canvas
      ref={canvas}
      class="minimap"
      role="img"
      aria-label="Minimap"
      onPointerDown={onPointerDown}
      onWheel={(event) => onWheel(timeline, event, 0.5, false)}
    />
  );
}
