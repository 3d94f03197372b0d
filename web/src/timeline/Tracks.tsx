// The scrolling area of the timeline. One canvas stays in place, and a tall blank gives the scroll bar its length.
import { useComputed, useSignalEffect } from "@preact/signals";
import type { RefObject } from "preact";
import { useRef } from "preact/hooks";
import { useCanvas } from "../canvas/useCanvas";
import { useResize } from "../lib/useResize";
import { Empty } from "../widgets/Status";
import { clearSelection, pick } from "./actions";
import { drawPath } from "./draw/path";
import { drawRange, drawSelectedEvent } from "./draw/selection";
import { drawLanes } from "./draw/tracks";
import { type CanvasEvent, follow, onWheel, panning, selecting } from "./gestures";
import { hitAt } from "./hit";
import { Labels } from "./Labels";
import type { Timeline } from "./model";
import { Tooltip } from "./Tooltip";

/** As in timeline.css. */
const LABEL_WIDTH = 240;
/** Lanes within this distance of the screen are fetched too, so that a scroll does not uncover a blank. */
const NEARBY_PIXELS = 150;

function fetchWhatIsInSight(timeline: Timeline) {
  const [width, height] = [timeline.width.value, timeline.height.value];
  const lanes = timeline.visible.value.filter((lane) => lane.kind === "track");
  const nearby = timeline.layout.value.lanes
    .filter((lane) => lane.kind === "track")
    .filter((lane) => timeline.yOf(lane) + lane.height > -NEARBY_PIXELS && timeline.yOf(lane) < height + NEARBY_PIXELS)
    .filter((lane) => !lanes.includes(lane));
  if (width > 0) timeline.pixels.want({ view: timeline.view.value, width, lanes, nearby });
}

function Canvas({ timeline }: { timeline: Timeline }) {
  const canvas = useCanvas(
    () => [timeline.width.value, timeline.height.value],
    (context) => {
      drawLanes(context, timeline);
      drawPath(context, timeline);
      drawRange(context, timeline, timeline.height.value);
      drawSelectedEvent(context, timeline);
    },
  );
  const select = ({ offsetX, offsetY }: MouseEvent, zoom: boolean) => {
    const hit = hitAt(timeline, offsetX, offsetY);
    if (hit && hit.lane.track.kind !== "counter") void pick(timeline, hit.query, zoom);
    else clearSelection();
  };
  const onPointerDown = (event: CanvasEvent<PointerEvent>) => {
    const drag = event.shiftKey ? selecting(timeline, event.offsetX) : panning(timeline);
    follow(event, { ...drag, click: () => select(event, false) });
  };
  return (
    <canvas
      ref={canvas}
      role="img"
      aria-label="Timeline"
      aria-busy={timeline.pixels.busy}
      onPointerDown={onPointerDown}
      onDblClick={(event) => select(event, true)}
      onPointerMove={({ offsetX: x, offsetY: y, buttons }) => buttons || (timeline.pointer.value = { x, y })}
      onPointerLeave={() => (timeline.pointer.value = undefined)}
      onWheel={(event) => onWheel(timeline, event, event.offsetX / timeline.width.value, true)}
    />
  );
}

/** Keeps the scroll bar and the timeline in step, whichever of them moves. Returns the handler for its scroll events. */
function useScrollBar(timeline: Timeline, scroller: RefObject<HTMLElement>) {
  const agreed = useRef(0);
  useSignalEffect(() => {
    const top = timeline.scrollTop.value;
    // After the next render, when the blank has grown to any lanes that were just uncovered.
    const frame = requestAnimationFrame(() => {
      if (top !== agreed.current) scroller.current!.scrollTop = agreed.current = top;
    });
    return () => cancelAnimationFrame(frame);
  });
  return () => {
    const top = Math.round(scroller.current!.scrollTop);
    // The echo of a move made above comes a frame late, and would drag a gesture back.
    if (top !== agreed.current) timeline.scrollTop.value = agreed.current = top;
  };
}

export function Tracks({ timeline }: { timeline: Timeline }) {
  const scroller = useRef<HTMLDivElement>(null);
  useResize(scroller, (width, height) => {
    timeline.width.value = Math.max(0, width - LABEL_WIDTH);
    timeline.height.value = height;
  });
  useSignalEffect(() => fetchWhatIsInSight(timeline));
  const onScroll = useScrollBar(timeline, scroller);
  const blank = useComputed(() => Math.max(timeline.layout.value.height, timeline.height.value));
  return (
    <div ref={scroller} class="tracks" onScroll={onScroll}>
      <div style={{ height: blank.value }}>
        <div class="screen" style={{ height: timeline.height.value }}>
          <div class="drawing">
            <Canvas timeline={timeline} />
            <Tooltip timeline={timeline} />
          </div>
          <Labels timeline={timeline} />
          {timeline.layout.value.lanes.length === 0 && <Empty title="No track matches the filter" />}
        </div>
      </div>
    </div>
  );
}
