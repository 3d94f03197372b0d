// Wheel and drag, for the canvases of the timeline.
import { selectRange } from "./actions";
import type { Timeline } from "./model";
import { shifted, zoomed } from "./span";

/** A press that moves less is a click. */
const DRAG_PIXELS = 4;
const LINE_PIXELS = 16;

export type CanvasEvent<E> = E & { currentTarget: HTMLCanvasElement };

export interface Drag {
  move: (dx: number, dy: number) => void;
  finish?: () => void;
  click?: () => void;
}

/** Follows a press until it is released, also outside the canvas. */
export function follow(press: CanvasEvent<PointerEvent>, drag: Drag) {
  if (press.button !== 0) return;
  const canvas = press.currentTarget;
  const listeners = new AbortController();
  const options = { signal: listeners.signal };
  let dragged = false;
  const onMove = (event: PointerEvent) => {
    const [dx, dy] = [event.clientX - press.clientX, event.clientY - press.clientY];
    dragged ||= Math.hypot(dx, dy) >= DRAG_PIXELS;
    if (dragged) drag.move(dx, dy);
  };
  const onEnd = (event: PointerEvent) => {
    listeners.abort();
    if (dragged) drag.finish?.();
    else if (event.type === "pointerup") drag.click?.();
  };
  canvas.setPointerCapture(press.pointerId);
  canvas.addEventListener("pointermove", onMove, options);
  canvas.addEventListener("pointerup", onEnd, options);
  canvas.addEventListener("pointercancel", onEnd, options);
}

export function panning(timeline: Timeline): Drag {
  const [view, scale, top] = [timeline.view.value, timeline.usPerPixel, timeline.scrollTop.value];
  return {
    move: (dx, dy) => {
      timeline.pointer.value = undefined;
      timeline.glide(shifted(view, -dx * scale));
      timeline.scrollTo(top - dy);
    },
  };
}

export function selecting(timeline: Timeline, x: number): Drag {
  const start = timeline.timeAt(x);
  return {
    move: (dx) => {
      const end = timeline.timeAt(Math.max(0, Math.min(timeline.width.value, x + dx)));
      timeline.pointer.value = undefined;
      timeline.draft.value = { from: Math.min(start, end), to: Math.max(start, end) };
    },
    finish: () => {
      const range = timeline.draft.value;
      timeline.draft.value = undefined;
      if (range && range.to > range.from) selectRange(range);
    },
  };
}

/** Zooms with Ctrl, which is also how a pinch arrives, and pans sideways. Otherwise the tracks scroll, if they `scroll`. */
export function onWheel(timeline: Timeline, event: WheelEvent, anchor: number, scroll: boolean) {
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
  const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
  const view = timeline.view.value;
  if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) {
    timeline.glide(shifted(view, (dx || dy) * timeline.usPerPixel));
  } else if (event.ctrlKey || event.metaKey || !scroll) {
    // A pinch sends many small steps and a wheel few large ones; the cap suits both.
    timeline.glide(zoomed(view, Math.exp(Math.max(-40, Math.min(40, dy)) / 100), anchor));
  } else {
    return;
  }
  event.preventDefault();
}
