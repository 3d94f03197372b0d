import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

/** Reports the element's inner size now and whenever it changes. */
export function useResize(element: RefObject<HTMLElement>, report: (width: number, height: number) => void) {
  useLayoutEffect(() => {
    const target = element.current!;
    const measure = () => report(target.clientWidth, target.clientHeight);
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    measure();
    return () => observer.disconnect();
  }, []);
}
