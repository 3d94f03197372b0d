import { useMemo, useState } from "preact/hooks";
import { percent } from "../lib/format";
import { param, push } from "../state/location";
import { type Frame, framesAround, matchedTime, type Node, placeFrames } from "./frames";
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

interface Props<T> {
  nodes: T[];
  /** Must follow from the node alone, since frames are drawn again only when the nodes change. */
  colour: (node: T) => string;
  describe: (node: T) => string;
}

export function FlameGraph<T extends Node>({ nodes, colour, describe }: Props<T>) {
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
                backgroundColor: faded ? "var(--raised)" : colour(nodes[frame.index]!),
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
        <span>{describe(nodes[described.index]!)} </span>
        {text && <span>Matches take {percent(matchedTime(frames, matches) / root.total_us)}</span>}
      </p>
    </>
  );
}
