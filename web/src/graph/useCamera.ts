// Pans and zooms a drawing, by pointer, wheel and keys.
import type { Point } from "@dagrejs/dagre";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const SCALES = { least: 0.02, readable: 0.65, natural: 1, most: 3 };
const KEY_STEP = 60;
/** A shorter drag is a click. */
const LEAST_DRAG = 4;

/** The camera starts with all of `drawing` in sight or, if that takes a scale under `least`, with `centre` in the middle. */
export function useCamera(drawing: { width: number; height: number }, centre: Point, least = SCALES.readable) {
  const ref = useRef<HTMLDivElement>(null);
  const [camera, setCamera] = useState({ x: 0, y: 0, scale: 1 });
  const drag = useRef<Point & { moved: boolean }>();
  const size = () => ({ width: ref.current!.clientWidth, height: ref.current!.clientHeight });

  const lookAt = ({ x, y }: Point, wanted?: number) =>
    setCamera((before) => {
      const scale = wanted ?? before.scale;
      return { x: size().width / 2 - x * scale, y: size().height / 2 - y * scale, scale };
    });
  /** Moves only if `point` is out of sight, or too small to read. */
  const reveal = (point: Point) =>
    setCamera((before) => {
      const [{ x, y }, scale] = [before, before.scale < SCALES.readable ? SCALES.readable * 1.2 : before.scale];
      const [across, down] = [size().width / 2 - point.x * scale, size().height / 2 - point.y * scale];
      const inSight = Math.abs(across - x) < 0.45 * size().width && Math.abs(down - y) < 0.45 * size().height;
      return inSight && scale === before.scale ? before : { x: across, y: down, scale };
    });
  const fitting = () => Math.min(SCALES.natural, size().width / drawing.width, size().height / drawing.height);
  const fit = () => lookAt({ x: drawing.width / 2, y: drawing.height / 2 }, fitting());
  const pan = (right: number, down: number) => setCamera(({ x, y, scale }) => ({ x: x + right, y: y + down, scale }));
  const zoom = (factor: number, anchor: Point = { x: size().width / 2, y: size().height / 2 }) =>
    setCamera(({ x, y, scale: before }) => {
      const scale = Math.max(SCALES.least, Math.min(SCALES.most, before * factor));
      return {
        x: anchor.x - ((anchor.x - x) * scale) / before,
        y: anchor.y - ((anchor.y - y) * scale) / before,
        scale,
      };
    });
  useLayoutEffect(() => (fitting() >= least ? fit() : lookAt(centre, SCALES.readable * 1.2)), [drawing]);

  const keys: Record<string, () => void> = {
    ArrowLeft: () => pan(KEY_STEP, 0),
    ArrowRight: () => pan(-KEY_STEP, 0),
    ArrowUp: () => pan(0, KEY_STEP),
    ArrowDown: () => pan(0, -KEY_STEP),
    w: () => zoom(1.25),
    s: () => zoom(0.8),
    f: fit,
  };
  const handlers = {
    onKeyDown: (event: KeyboardEvent) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
      event.preventDefault();
      keys[event.key]!();
    },
    onWheel: (event: WheelEvent) => {
      event.preventDefault();
      const { x, y } = ref.current!.getBoundingClientRect();
      // A pinch comes as a wheel with Ctrl, in much smaller steps.
      const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 5 : 1);
      zoom(2 ** (-Math.max(-200, Math.min(200, pixels)) / 400), { x: event.clientX - x, y: event.clientY - y });
    },
    onPointerDown: ({ clientX: x, clientY: y, button }: PointerEvent) =>
      void (drag.current = button === 0 ? { x, y, moved: false } : undefined),
    onPointerMove: ({ clientX: x, clientY: y, pointerId, buttons }: PointerEvent) => {
      const last = drag.current;
      if (!last || !buttons || (!last.moved && Math.hypot(x - last.x, y - last.y) < LEAST_DRAG)) return;
      // With the pointer captured, the click that ends the drag goes to no node.
      ref.current!.setPointerCapture(pointerId);
      pan(x - last.x, y - last.y);
      drag.current = { x, y, moved: true };
    },
    onPointerUp: () => void (drag.current = undefined),
  };
  const transform = `translate(${camera.x} ${camera.y}) scale(${camera.scale})`;
  return { viewport: { ref, tabIndex: 0, ...handlers }, transform, fit, zoom, lookAt, reveal };
}

export type Camera = ReturnType<typeof useCamera>;
