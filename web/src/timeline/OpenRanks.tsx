// A large run's timeline has only the ranks that the reader opens, which are the URL's `only`.
import { useLayoutEffect, useMemo } from "preact/hooks";
import { liveSource } from "../data/live";
import type { Run } from "../data/source";
import { count } from "../lib/format";
import { param, replace } from "../state/location";
import { Field } from "../widgets/Field";

/** The run with the timeline of its open ranks. A link names just a `rank`, or none. */
export function useOpenRanks(run: Run): { run: Run; only: string } {
  const { large, ranks } = run.report;
  const only = large ? param("only") || param("rank") || String(ranks[0] ?? "") : "";
  // Written down at once, since `rank` goes on to choose the figures of a range.
  useLayoutEffect(() => {
    if (only && !param("only")) replace({ only, rank: only });
  }, [only, param("only")]);
  return { only, run: useMemo(() => (only ? { ...run, source: liveSource.open(param("run"), only) } : run), [only]) };
}

const checkRanks = (text: string) => (/^\d+(-\d*)?(, *\d+(-\d*)?)*$/.test(text) ? "" : "Give ranks such as 0,4-7.");

/** Tracks and events are numbered anew among other ranks. */
const forgotten = (text: string) => ({ pins: "", open: "", shut: "", event: "", rank: /^\d*/.exec(text)![0] });

export function OpenRanks({ run }: { run: Run }) {
  if (!run.report.large) return null;
  const about = `A large run's ranks are read when they are opened. This one has ${count(run.report.ranks.length)}`;
  return <Field name="only" label="Open ranks" example="0,4-7" about={about} check={checkRanks} also={forgotten} />;
}
