import { useEffect, useLayoutEffect, useMemo } from "preact/hooks";
import type { Run } from "../data/source";
import type { TrackList } from "../data/types";
import { duration } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { param, push, replace } from "../state/location";
import { SearchField } from "../widgets/SearchField";
import { Empty, Failure, Loading, Prose } from "../widgets/Status";
import { uncover } from "./actions";
import { PathBar, PathSwitch } from "./CriticalPath";
import { Minimap } from "./Minimap";
import { Timeline } from "./model";
import { EventPanel } from "./panel/EventPanel";
import { RangePanel } from "./panel/RangePanel";
import { Ruler } from "./Ruler";
import { Search } from "./Search";
import { formatSpan, lengthOf, parseSpan, shifted, zoomed } from "./span";
import { Tracks } from "./Tracks";
import { useTimelineKeys } from "./useTimelineKeys";
import "./timeline.css";

export function TimelinePage({ run }: { run: Run }) {
  const { data: list, error } = useLoad(() => run.source.tracks());
  if (error) return <Failure error={error} />;
  if (!list) return <Loading />;
  if (list.groups.length === 0) return <Empty title="No events" advice="The trace holds nothing that has a time" />;
  return <LoadedTimeline run={run} list={list} />;
}

/** A link from a table has times as its rank recorded them, which are moved to the timeline's clock. */
function useAlignedLinks(timeline: Timeline) {
  const clock = param("clock");
  useLayoutEffect(() => {
    if (clock !== "recorded") return;
    const aligned = (key: string) => {
      const span = parseSpan(param(key));
      return span && formatSpan(shifted(span, -timeline.clockOffsetOf(param("rank"))));
    };
    replace({ zoom: aligned("zoom"), range: aligned("range"), clock: "" });
  }, [clock]);
}

function LoadedTimeline({ run, list }: { run: Run; list: TrackList }) {
  const timeline = useMemo(() => new Timeline(run.source, list), []);
  useTimelineKeys(timeline);
  useAlignedLinks(timeline);
  return (
    <div class="stack timeline">
      <Toolbar timeline={timeline} />
      {run.source.live && <PathBar timeline={timeline} />}
      <div class="axes">
        <div class="corner">
          <SearchField label="Filter tracks" name="tracks" />
        </div>
        <div>
          <Minimap timeline={timeline} />
          <Ruler timeline={timeline} />
        </div>
      </div>
      <Tracks timeline={timeline} />
      <Selection run={run} timeline={timeline} />
      {!run.source.live && (
        <p class="footnote">
          <Prose text="In an exported page, events that were merged to fit its size stay merged, and search passes over them. `steplens view` has every event." />
        </p>
      )}
    </div>
  );
}

/** A component of its own, since it renders on every frame of a zoom. */
function ViewLength({ timeline }: { timeline: Timeline }) {
  return <span class="muted view-length">{duration(lengthOf(timeline.view.value))} in view</span>;
}

function Toolbar({ timeline }: { timeline: Timeline }) {
  const zoom = (factor: number) => timeline.jump(zoomed(timeline.view.value, factor, 0.5));
  const anyShut = param("shut").includes("g");
  const toggleGroups = () => push({ shut: anyShut ? "" : timeline.list.groups.map((_, i) => `g${i}`).join(",") });
  return (
    <div class="toolbar">
      <Search timeline={timeline} />
      <span class="spacer" />
      {timeline.error.value && (
        <span class="timeline-error" role="alert">
          <Prose text={timeline.error.value} />
        </span>
      )}
      <ViewLength timeline={timeline} />
      <div class="choice">
        <button aria-label="Zoom out" title="Zoom out (S)" onClick={() => zoom(2)}>
          −
        </button>
        <button aria-label="Zoom in" title="Zoom in (W)" onClick={() => zoom(0.5)}>
          +
        </button>
        <button title="0" onClick={() => timeline.jump(timeline.bounds)}>
          Whole run
        </button>
      </div>
      {timeline.source.live && <PathSwitch timeline={timeline} />}
      <button onClick={toggleGroups}>{anyShut ? "Expand all" : "Collapse all"}</button>
    </div>
  );
}

/** Follows the URL's event, range and rank. */
function Selection({ run, timeline }: { run: Run; timeline: Timeline }) {
  const [id, rank] = [param("event"), param("rank")];
  const { data, error } = useLoad(async (signal) => (id ? timeline.source.event({ id }, signal) : null), id);
  const event = (id && data) || null;
  // With the panel, so that a key pressed as soon as it shows acts on its event.
  useLayoutEffect(() => void (timeline.selected.value = event), [event]);
  useEffect(() => {
    if (!event) return;
    // A frame later, when the panel has taken its share of the height.
    const frame = requestAnimationFrame(() => uncover(timeline, event));
    return () => cancelAnimationFrame(frame);
  }, [event]);
  useEffect(() => {
    const lane = timeline.layout.value.lanes.find((lane) => lane.kind === "group" && String(lane.group.rank) === rank);
    if (lane && !id) timeline.scrollTo(lane.top - timeline.fixedHeight.value);
  }, [rank]);

  const range = timeline.range.value;
  if (error)
    return (
      <p class="footnote" role="alert">
        The selected event cannot be shown: {error}
      </p>
    );
  if (event) return <EventPanel timeline={timeline} event={event} />;
  return range ? <RangePanel run={run} timeline={timeline} range={range} /> : null;
}
