// Numbered lines of code, of any number, with a gutter for figures.
import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { RowWindow } from "../lib/useWindow";
import "./code.css";

/** As in code.css. */
export const LINE_HEIGHT = 20;

export interface Line {
  number: ComponentChildren;
  code: ComponentChildren;
  /** What the line cost, and its share of the greatest such figure. */
  figure?: { text: string; share: number };
}

interface Props {
  label: string;
  view: RowWindow;
  line: (index: number) => Line;
  /** The index of the line to mark and to scroll to. */
  marked?: number;
  /** Whether there is room for figures. */
  gutter?: boolean;
}

export function Listing({ label, view, line, marked, gutter }: Props) {
  useLayoutEffect(() => {
    const { scrollTop, clientHeight } = view.scroller.ref.current!;
    const top = (marked ?? 0) * LINE_HEIGHT - scrollTop;
    if (marked !== undefined && (top < 0 || top > clientHeight - LINE_HEIGHT)) view.centre(marked);
  }, [marked, view.count]);
  return (
    <div {...view.scroller} class="listing" role="region" aria-label={label}>
      <div style={view.extent}>
        {view.indices.map((index) => {
          const { number, code, figure } = line(index);
          return (
            <div key={index} aria-current={index === marked ? "location" : undefined}>
              {gutter && (
                <span class="gutter">
                  {figure && <i style={{ transform: `scaleX(${figure.share})` }} />}
                  {figure?.text}
                </span>
              )}
              <span class="number">{number}</span>
              <span class="code">{code}</span>
            </div>
          );
        })}
      </div>
    </div>
  );
}
