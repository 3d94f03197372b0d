import { useMemo, useState } from "preact/hooks";
import type { FlameNode } from "../data/types";
import { duration, percent } from "../lib/format";
import { param, push } from "../state/location";
import { type Frame, framesAround, matchedTime, placeFrames } from "./frames";
import "./flame.css";

const ROW_HEIGHT = 20;
/** About a pixel. Narrower frames appear when an ancestor is focused. */
const LEAST_SHARE = 0.0008;

function neighbour(shown: Frame[], from: Frame, key: string): Frame | undefined {
  const level = shown.filter((frame) => frame.depth === from.depth);
  if (key === "ArrowLeft") return level[level.indexOf(from) - 1];
  if (key === "ArrowRight") return level[level.indexOf(from) + 1];
  if (key === "ArrowUp") return shown.find((frame) => frame.index === from.parent);
  if (key === "ArrowDown") return shown.find((frame) => frame.parent === from.index);
  return undefined;
}

export function FlameGraph({ nodes }: { nodes: FlameNode[] }) {
  const frames = useMemo(() => placeFrames(nodes), [nodes]);
  const root = frames[0]!;
  const focus = frames[Number(param("focus"))] ?? root;
  const text = param("find").toLowerCase();
  const matches = (frame: Frame) => frame.name.toLowerCase().includes(text);
  const [pointed, setPointed] = useState<number>();

  // Pointing changes only the footnote, so thousands of frames need not render again.
  const graph = useMemo(() => {
    const shown = framesAround(frames, focus, LEAST_SHARE);
    const depth = shown.reduce((most, frame) => Math.max(most, frame.depth), 0);
    const share = (time: number) => `${(100 * time) / focus.total_us}%`;
    const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLElement }, frame: Frame) => {
      const next = neighbour(shown, frame, event.key);
      if (next) (event.currentTarget.parentElement!.children[shown.indexOf(next)] as HTMLElement).focus();
      else if (event.key === "Escape" && focus !== root) push({ focus: "" });
      else return;
      event.preventDefault();
    };
    return (
      <div role="group" aria-label="Flame graph" style={{ height: (depth + 1) * ROW_HEIGHT }}>
        {shown.map((frame) => {
          const above = frame.depth < focus.depth;
          const faded = text ? !matches(frame) : above;
          return (
            <button
              key={frame.index}
              class={faded ? "faded" : undefined}
              tabIndex={frame === focus ? 0 : -1}
              style={{
                top: frame.depth * ROW_HEIGHT,
                left: above ? 0 : share(frame.left - focus.left),
                width: above ? "100%" : share(frame.total_us),
                backgroundColor: faded ? "var(--raised)" : `var(--hue-${frame === root ? 10 : frame.hue})`,
              }}
              onClick={() => push({ focus: frame.index || "" })}
              onKeyDown={(event) => onKeyDown(event, frame)}
              onPointerEnter={() => setPointed(frame.index)}
              onFocus={() => setPointed(frame.index)}
            >
              {frame.name}
            </button>
          );
        })}
      </div>
    );
  }, [frames, focus, text]);

  const described = frames[pointed ?? focus.index] ?? focus;
  return (
    <>
      <div class="flame" onPointerLeave={() => setPointed(undefined)}>
        {graph}
      </div>
      <p class="footnote flame-footnote">
        <b>{described.name}</b>
        <span>
          {duration(described.total_us)}, {percent(described.total_us / root.total_us)} of all; self{" "}
          {duration(described.self_us)}
        </span>
        {text && <span>Matches take {percent(matchedTime(frames, matches) / root.total_us)}</span>}
      </p>
    </>
  );
}
