import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useResize } from "./useResize";

const SPARE_ROWS = 10;

/**
 * Which of `count` rows of one height are in sight in a scroller. When `content` changes it goes to the row `anchor`,
 * else to the top.
 */
export function useWindow(count: number, rowHeight: number, content: unknown, anchor = 0) {
  const ref = useRef<HTMLDivElement>(null);
  const [height, setHeight] = useState(0);
  const [topRow, setTopRow] = useState(0);
  const onScroll = () => setTopRow(Math.floor(ref.current!.scrollTop / rowHeight));
  const scrollTo = (top: number) => {
    ref.current!.scrollTop = top;
    onScroll();
  };
  const centre = (row: number) => scrollTo((row + 0.5) * rowHeight - ref.current!.clientHeight / 2);
  useResize(ref, (_, inner) => setHeight(inner));
  // Not at first, when a child may already have scrolled to its row.
  const shown = useRef(content);
  useLayoutEffect(() => {
    if (shown.current !== content) centre(anchor);
    shown.current = content;
  }, [content]);

  const end = Math.min(count, topRow + Math.ceil(height / rowHeight) + SPARE_ROWS);
  const start = Math.max(0, Math.min(end, topRow) - SPARE_ROWS);
  return {
    count,
    height,
    start,
    end,
    indices: Array.from({ length: end - start }, (_, i) => start + i),
    /** Props for the element that scrolls. */
    scroller: { ref, onScroll, tabIndex: 0 },
    /** The style of the element in it that holds the rows. */
    extent: { height: count * rowHeight, paddingTop: start * rowHeight },
    centre,
  };
}

export type RowWindow = ReturnType<typeof useWindow>;
