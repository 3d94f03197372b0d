import { useEffect, useLayoutEffect, useMemo } from "preact/hooks";
import type { Run, RunSource } from "../data/source";
import type { RunInfo, TrackList } from "../data/types";
import { duration } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { param, push, replace } from "../state/location";
import { SearchField } from "../widgets/SearchField";
import { Empty, Failure, Loading, Prose } from "../widgets/Status";
import { uncover } from "./actions";
import { PathBar, PathSwitch } from "./CriticalPath";
import { Minimap } from "./Minimap";
import { Timeline } from "./model";
import { OpenRanks, useOpenRanks } from "./OpenRanks";
import { EventPanel } from "./panel/EventPanel";
import { RangePanel } from "./panel/RangePanel";
import { Ruler } from "./Ruler";
import { Search } from "./Search";
import { formatSpan, lengthOf, parseSpan, shifted, zoomed } from "./span";
import { AddRun, CompanyBar, showWith } from "./together/Controls";
import { arrange, type Company, loadRuns, othersInUrl } from "./together/members";
import { Together } from "./together/source";
import { Tracks } from "./Tracks";
import { useTimelineKeys } from "./useTimelineKeys";
import "./timeline.css";

interface Props {
  run: Run;
  runs: RunInfo[];
}

export function TimelinePage({ run: whole, runs }: Props) {
  const { run, only } = useOpenRanks(whole);
  const others = run.source.live ? othersInUrl() : [];
  const key = [only, ...others].join("\n");
  return others.length ? (
    <Several key={key} run={run} runs={runs} others={others} />
  ) : (
    <Alone key={key} run={run} runs={runs} />
  );
}

function Alone(props: Props) {
  const { data: list, error } = useLoad((signal) => props.run.source.tracks(signal));
  const ranks = <OpenRanks run={props.run} />;
  if (error) return <Failure error={error}>{ranks}</Failure>;
  if (!list) return <Loading label={props.run.report.large && "Aligning the ranks' clocks…"} />;
  if (list.groups.length === 0)
    return (
      <Empty title="No events" advice="The trace holds nothing that has a time">
        {ranks}
      </Empty>
    );
  return <LoadedTimeline {...props} source={props.run.source} list={list} />;
}

function Several({ others, ...props }: Props & { others: string[] }) {
  const { data, error } = useLoad((signal) => loadRuns(props.run, param("run"), others, signal));
  if (error) {
    return (
      <Failure title="These runs cannot be shown together" error={error}>
        <button onClick={() => showWith([])}>Show this run alone</button>
      </Failure>
    );
  }
  if (!data) return <Loading label={`Loading ${others.join(", ")}…`} />;
  const company = arrange(data, param("align"), Number(param("at")));
  const together = new Together(company.members);
  const key = company.members.map(({ shift }) => shift).join();
  return <LoadedTimeline key={key} {...props} company={company} source={together.source()} list={together.list()} />;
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

interface LoadedProps extends Props {
  source: RunSource;
  list: TrackList;
  company?: Company;
}

function LoadedTimeline({ run, runs, source, list, company }: LoadedProps) {
  const timeline = useMemo(() => new Timeline(source, list, company?.members), []);
  useTimelineKeys(timeline);
  useAlignedLinks(timeline);
  return (
    <div class="stack timeline">
      <Toolbar timeline={timeline} run={run} runs={runs} />
      {company && <CompanyBar company={company} />}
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

function Toolbar({ timeline, run, runs }: Props & { timeline: Timeline }) {
  const zoom = (factor: number) => timeline.jump(zoomed(timeline.view.value, factor, 0.5));
  const anyShut = param("shut").includes("g");
  const toggleGroups = () => push({ shut: anyShut ? "" : timeline.list.groups.map((_, i) => `g${i}`).join(",") });
  return (
    <div class="toolbar">
      <Search timeline={timeline} />
      <OpenRanks run={run} />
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
      {timeline.source.live && <AddRun runs={runs} />}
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
