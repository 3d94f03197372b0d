// The names of the lanes in sight, with their controls.
import { duration, plural, signed } from "../lib/format";
import { push } from "../state/location";
import { cycleFold, goToNearest, listing } from "./actions";
import type { Lane, TrackLane } from "./layout";
import { keysIn, type Timeline } from "./model";

const NEXT_FOLD = { open: "Collapse", squeezed: "Expand", shut: "Expand" };

function Chevron({ turn }: { turn: number }) {
  return (
    <svg viewBox="0 0 12 12" aria-hidden="true">
      <path d="M4 2l4 4-4 4" transform={`rotate(${turn} 6 6)`} fill="none" stroke="currentColor" stroke-width="1.5" />
    </svg>
  );
}

function TrackLabel({ timeline, lane, ranked }: { timeline: Timeline; lane: TrackLane; ranked: boolean }) {
  const { track, group, fold, pinned } = lane;
  const origin = [group.run?.caption, ranked && `rank ${group.rank}`].filter(Boolean).join(", ") || group.name;
  const size = track.kind === "derived" ? "derived from the track above" : plural(track.events, "event");
  return (
    <>
      {track.rows > 1 ? (
        <button
          class="icon"
          aria-label={`${NEXT_FOLD[fold]} ${track.name}`}
          title={`${NEXT_FOLD[fold]} ${track.rows} rows`}
          onClick={() => cycleFold(lane)}
        >
          <Chevron turn={fold === "open" ? 90 : 0} />
        </button>
      ) : (
        <span class="icon" />
      )}
      <button
        class={track.kind === "derived" ? "name derived" : "name"}
        title={`${track.name}\n${group.name}\n${size}`}
        onClick={() => track.kind === "counter" || void goToNearest(timeline, track.id)}
      >
        {track.name}
        {pinned && <span class="muted"> · {origin}</span>}
      </button>
      <button
        class="icon pin"
        aria-label={`Pin ${track.name}`}
        aria-pressed={pinned}
        title={pinned ? "Unpin" : "Pin to the top"}
        onClick={() => push(listing("pins", lane.key, !pinned))}
      >
        <svg viewBox="0 0 12 12" aria-hidden="true">
          <path d="M3 1h6v1H8v3l2 2v1H6.5v4h-1V8H2V7l2-2V2H3z" fill="currentColor" />
        </svg>
      </button>
    </>
  );
}

function ClockOffset({ offset }: { offset: number }) {
  if (!offset) return null;
  const about = `Collectives show its clock to be about ${duration(Math.abs(offset))} ${offset > 0 ? "ahead" : "behind"}. Tables keep the times as recorded.`;
  return (
    <span class="muted clock" title={about}>
      {" "}
      · shifted by {signed(-offset, duration)}
    </span>
  );
}

function Label({ timeline, lane, ranked }: { timeline: Timeline; lane: Lane; ranked: boolean }) {
  if (lane.kind === "track") return <TrackLabel timeline={timeline} lane={lane} ranked={ranked} />;
  if (lane.kind === "more") {
    const all = keysIn("open").has(lane.groupKey);
    return (
      <button class="name" onClick={() => push(listing("open", lane.groupKey, !all))}>
        {all ? "Hide" : "Show"} {plural(lane.quiet, "quieter track")}
      </button>
    );
  }
  return (
    <button class="name" aria-expanded={!lane.shut} onClick={() => push(listing("shut", lane.key, !lane.shut))}>
      <Chevron turn={lane.shut ? 0 : 90} />
      {lane.group.run && <span class="muted">{lane.group.run.caption} · </span>}
      {ranked && <span class="muted">Rank {lane.group.rank} </span>}
      {lane.group.name}
      <ClockOffset offset={lane.group.clock_offset_us} />
    </button>
  );
}

export function Labels({ timeline }: { timeline: Timeline }) {
  const { groups, only } = timeline.list;
  const ranked = !!only || groups.some((group) => group.rank !== groups[0]!.rank);
  // In the order on screen, which is then the order of the Tab key.
  const lanes = timeline.visible.value.toSorted((a, b) => a.top - b.top);
  return (
    <div role="list" aria-label="Tracks">
      {lanes.map((lane) => (
        <div
          key={lane.key}
          role="listitem"
          class={`lane ${lane.kind}${timeline.isFixed(lane) ? " fixed" : ""}${lane.group.run ? " of-run" : ""}`}
          style={{ top: timeline.yOf(lane), height: lane.height, "--run": lane.group.run?.colour }}
        >
          <Label timeline={timeline} lane={lane} ranked={ranked} />
        </div>
      ))}
    </div>
  );
}
