// Numbered lines of code, of any number, with gutters for figures.
import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { tip, type TipText } from "../charts/Tip";
import type { RowWindow } from "../lib/useWindow";
import "./code.css";

/** As in code.css. */
export const LINE_HEIGHT = 20;

export interface Cost {
  text: string;
  /** Its parts, as shares of the greatest cost. */
  bar: { share: number; colour: string }[];
}

export interface Line {
  number: ComponentChildren;
  code: ComponentChildren;
  /** What the line cost, for each gutter. */
  figures?: (Cost | undefined)[];
  tip?: () => TipText;
}

interface Props {
  label: string;
  view: RowWindow;
  line: (index: number) => Line;
  /** The index of the line to mark and to scroll to. */
  marked?: number;
  /** The heading of each column of figures. */
  gutters: string[];
}

export function Listing({ label, view, line, marked, gutters }: Props) {
  // Also when the height changes, as when notes arrive after the text and push the line out of sight.
  useLayoutEffect(() => {
    const { scrollTop, clientHeight } = view.scroller.ref.current!;
    const top = (marked ?? 0) * LINE_HEIGHT - scrollTop;
    if (marked !== undefined && (top < 0 || top > clientHeight - LINE_HEIGHT)) view.centre(marked);
  }, [marked, view.count, view.height]);
  return (
    <>
      {gutters.length > 0 && (
        <div class="listing-head">
          {gutters.map((heading) => (
            <span key={heading} class="gutter">
              {heading}
            </span>
          ))}
        </div>
      )}
      <div {...view.scroller} class="listing" role="region" aria-label={label}>
        <div style={view.extent}>
          {view.indices.map((index) => {
            const { number, code, figures, tip: text } = line(index);
            return (
              <div key={index} aria-current={index === marked ? "location" : undefined}>
                {gutters.map((heading, i) => (
                  <span key={heading} class="gutter" {...(text && tip(text))}>
                    <span>
                      {figures?.[i]?.bar.map(({ share, colour }) => (
                        <i key={colour} style={{ width: `${100 * share}%`, background: colour }} />
                      ))}
                    </span>
                    {figures?.[i]?.text}
                  </span>
                ))}
                <span class="number">{number}</span>
                <span class="code">{code}</span>
              </div>
            );
          })}
        </div>
      </div>
    </>
  );
}
