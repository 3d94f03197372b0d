import { effect } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { FONT, palette } from "./palette";

export type Context = CanvasRenderingContext2D;

/** Paints a canvas, and again, at most once a frame, when a signal that `paint` read has changed. */
export function useCanvas(size: () => [width: number, height: number], paint: (context: Context) => void) {
  const ref = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const canvas = ref.current!;
    const context = canvas.getContext("2d", { alpha: false })!;
    const draw = () => {
      const [width, height] = size();
      const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
      if (canvas.width !== across || canvas.height !== down) {
        Object.assign(canvas, { width: across, height: down });
        Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
      }
      context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
      context.font = FONT;
      context.textBaseline = "middle";
      context.fillStyle = palette.value.surface;
      context.fillRect(0, 0, width, height);
      if (width > 0) paint(context);
    };
    let frame = 0;
    let stop: (() => void) | undefined;
    const drawAndWatch = () => {
      stop?.();
      let drawn = false;
      // The second run reads no signal, so further changes cost nothing until the frame comes.
      stop = effect(() => {
        if (drawn) frame = requestAnimationFrame(drawAndWatch);
        else draw();
        drawn = true;
      });
    };
    drawAndWatch();
    return () => {
      stop?.();
      cancelAnimationFrame(frame);
    };
  }, []);
  return ref;
}
