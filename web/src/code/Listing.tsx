// Numbered lines of code, of any number, with gutters for figures.
import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { RowWindow } from "../lib/useWindow";
import "./code.css";

/** As in code.css. */
export const LINE_HEIGHT = 20;
const HEAD_HEIGHT = 26;

export interface Line {
  gutters?: ComponentChildren;
  number?: ComponentChildren;
  code: ComponentChildren;
  /** Whether it begins another excerpt. */
  afterGap?: boolean;
}

interface Props {
  label: string;
  view: RowWindow;
  line: (index: number) => Line;
  /** The index of the line to mark and to scroll to. */
  marked?: number;
  /** The headings, which stay in sight. */
  head?: ComponentChildren;
}

export function Listing({ label, view, line, marked, head }: Props) {
  // Also when the height changes, as when notes arrive after the text and push the line out of sight.
  useLayoutEffect(() => {
    const { scrollTop, clientHeight } = view.scroller.ref.current!;
    const top = (marked ?? 0) * LINE_HEIGHT - scrollTop;
    if (marked !== undefined && (top < 0 || top > clientHeight - LINE_HEIGHT - HEAD_HEIGHT)) view.centre(marked);
  }, [marked, view.count, view.height]);
  return (
    <div {...view.scroller} class="listing" role="region" aria-label={label}>
      <div>
        {head && <div class="listing-head">{head}</div>}
        <div class="listing-lines" style={view.extent}>
          {view.indices.map((index) => {
            const { gutters, number, code, afterGap } = line(index);
            const current = index === marked ? "location" : undefined;
            return (
              <div key={index} class={afterGap ? "after-gap" : undefined} aria-current={current}>
                {gutters}
                {number !== undefined && <span class="number">{number}</span>}
                <span class="code">{code}</span>
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}
