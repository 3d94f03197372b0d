import { useEffect, useState } from "preact/hooks";

/** Each filter is a pass over a table, which is not worth making for every letter. */
const TYPING_PAUSE_MS = 200;

/** The text, once typing has paused. */
export function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}
