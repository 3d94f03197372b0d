import { useLayoutEffect } from "preact/hooks";
import { isShortcut, useKeys } from "../lib/useKeys";
import { clearSelection, goTo, goToNeighbour, selectRange, zoomToSelection } from "./actions";
import type { Timeline } from "./model";
import { lengthOf, shifted, spanOf, zoomed } from "./span";

/** By position on the keyboard, so that they form a cross in any layout. */
const MOVES: Record<string, { pan: number; zoom: number }> = {
  KeyW: { pan: 0, zoom: -1 },
  KeyS: { pan: 0, zoom: 1 },
  KeyA: { pan: -1, zoom: 0 },
  KeyD: { pan: 1, zoom: 0 },
  ArrowLeft: { pan: -1, zoom: 0 },
  ArrowRight: { pan: 1, zoom: 0 },
};
const VIEWS_PER_SECOND = 1;
const DOUBLINGS_PER_SECOND = 4;
/** The briefest tap moves as far as holding the key for this long. */
const TAP_SECONDS = 0.05;
const SCROLL_PIXELS = 60;

function move(timeline: Timeline, code: string, seconds: number) {
  const { pan, zoom } = MOVES[code]!;
  const view = timeline.view.value;
  const pointer = timeline.pointer.value;
  const anchor = pointer ? pointer.x / timeline.width.value : 0.5;
  const panned = shifted(view, pan * seconds * VIEWS_PER_SECOND * lengthOf(view));
  timeline.glide(zoomed(panned, 2 ** (zoom * seconds * DOUBLINGS_PER_SECOND), anchor));
}

/** Moves on every frame while a key is held, which is smoother than the keyboard's own repeats. */
function useHeldKeys(timeline: Timeline) {
  useLayoutEffect(() => {
    const held = new Set<string>();
    const listeners = new AbortController();
    const options = { signal: listeners.signal };
    let [frame, last] = [0, 0];
    const onFrame = (now: number) => {
      for (const code of held) move(timeline, code, Math.max(0, Math.min(0.1, (now - last) / 1000)));
      last = now;
      frame = held.size ? requestAnimationFrame(onFrame) : 0;
    };
    const onKeyDown = (event: KeyboardEvent) => {
      if (!(event.code in MOVES) || !isShortcut(event) || inPanel(event)) return;
      event.preventDefault();
      if (held.has(event.code)) return;
      held.add(event.code);
      move(timeline, event.code, TAP_SECONDS);
      last = performance.now();
      frame ||= requestAnimationFrame(onFrame);
    };
    const onScrollKey = (event: KeyboardEvent) => {
      const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!step || !isShortcut(event) || inPanel(event)) return;
      event.preventDefault();
      timeline.scrollTo(timeline.scrollTop.value + step * SCROLL_PIXELS);
    };
    addEventListener("keydown", onKeyDown, options);
    addEventListener("keydown", onScrollKey, options);
    addEventListener("keyup", (event) => held.delete(event.code), options);
    addEventListener("blur", () => held.clear(), options);
    return () => {
      listeners.abort();
      cancelAnimationFrame(frame);
    };
  }, [timeline]);
}

/** Arrows in the panel scroll its own content. */
const inPanel = ({ key, target }: KeyboardEvent) =>
  key.startsWith("Arrow") && target instanceof Element && target.closest(".panel");

export function useTimelineKeys(timeline: Timeline) {
  useHeldKeys(timeline);
  useKeys({
    "0": () => timeline.jump(timeline.bounds),
    f: () => zoomToSelection(timeline),
    ",": () => goToNeighbour(timeline, -1),
    ".": () => goToNeighbour(timeline, 1),
    l: () => {
      const link = timeline.selected.value?.links[0];
      if (link) goTo(timeline, link);
    },
    m: () => {
      const event = timeline.selected.value;
      selectRange(event?.duration_us ? spanOf(event) : timeline.view.value);
    },
    Escape: clearSelection,
  });
}
