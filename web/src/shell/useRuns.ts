import { useEffect, useState } from "preact/hooks";
import type { Source } from "../data/source";
import type { RunList } from "../data/types";
import { messageOf } from "../lib/useLoad";

const CALM_POLL_MS = 3000;
const BUSY_POLL_MS = 250;

/** Keeps the list of runs current: quickly while there is progress to show, as when `awaited` is not yet loaded. */
export function useRuns(source: Source, awaited: string): { list?: RunList; error?: string } {
  const [state, setState] = useState<{ list?: RunList; error?: string }>({});
  useEffect(() => {
    let timer: number | undefined;
    let stopped = false;
    let first = true;
    const poll = async () => {
      let busy = false;
      try {
        const list = await source.runs();
        if (stopped) return;
        setState({ list });
        // The first reply may come before the server has begun to load the awaited run.
        busy = first || list.searching !== null || list.runs.some((run) => run.state === "loading");
        first = false;
      } catch (error) {
        setState(({ list }) => ({ list, error: messageOf(error) }));
      }
      if (source.live && !stopped) timer = window.setTimeout(() => void poll(), busy ? BUSY_POLL_MS : CALM_POLL_MS);
    };
    void poll();
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, [source, awaited]);
  return state;
}
