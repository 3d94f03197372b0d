// Which tracks are shown, how tall, and in what order.
import type { Track, TrackGroup } from "../data/types";

export const ROW_HEIGHT = 18;
const HEADING_HEIGHT = 24;
const COUNTER_HEIGHT = 36;
/** Above and below the rows of a track. */
export const PADDING = 2;
/** A deeper track starts squeezed to this height, so that a Python stack does not fill the screen. */
const DEEP_ROWS = 8;
/** Squeezed samples keep this many rows whole: those are the program's own, and one deep import would flatten them. */
const OUTER_ROWS = 6;
/** A group starts with only this many of its busiest threads or streams, and as many counters. */
const BUSIEST = 8;

export type Fold = "open" | "squeezed" | "shut";

/** The reader's choices. Tracks are named by their ids, and groups by `g` and their position. */
export interface Choices {
  pins: Set<string>;
  open: Set<string>;
  shut: Set<string>;
  filter: string;
}

interface Placed {
  key: string;
  top: number;
  height: number;
  group: TrackGroup;
  groupKey: string;
}

export interface TrackLane extends Placed {
  kind: "track";
  track: Track;
  fold: Fold;
  /** How many rows have their full height, and the height of each below those. */
  wholeRows: number;
  thinHeight: number;
  pinned: boolean;
}

export type Lane = TrackLane | (Placed & { kind: "group"; shut: boolean }) | (Placed & { kind: "more"; quiet: number });

export interface Layout {
  lanes: Lane[];
  /** The height of the pinned lanes, which come first. */
  pinnedHeight: number;
  height: number;
}

export const isDeep = (track: Track) => track.rows > DEEP_ROWS;

function trackLane(track: Track, group: TrackGroup, groupKey: string, choices: Choices, pinned: boolean): TrackLane {
  const id = String(track.id);
  const fold = choices.shut.has(id) ? "shut" : isDeep(track) && !choices.open.has(id) ? "squeezed" : "open";
  const rows = fold === "shut" ? 1 : fold === "squeezed" ? DEEP_ROWS : Math.max(1, track.rows);
  const wholeRows = fold !== "squeezed" ? Infinity : track.sampled ? OUTER_ROWS : 0;
  const thinHeight = fold === "squeezed" ? ((rows - wholeRows) * ROW_HEIGHT) / (track.rows - wholeRows) : ROW_HEIGHT;
  const height = track.kind === "counter" ? COUNTER_HEIGHT : rows * ROW_HEIGHT + 2 * PADDING;
  return { kind: "track", key: id, top: 0, height, group, groupKey, track, fold, wholeRows, thinHeight, pinned };
}

/** The tracks that are left out until asked for. A derived track goes with the track above it. */
function quietTracks(tracks: Track[]): Set<Track> {
  const beyondBusiest = (kind: Track["kind"]) =>
    tracks
      .filter((track) => track.kind === kind)
      .sort((a, b) => b.events - a.events)
      .slice(BUSIEST);
  const quiet = new Set([...beyondBusiest("spans"), ...beyondBusiest("counter")]);
  tracks.forEach((track, i) => track.kind === "derived" && quiet.has(tracks[i - 1]!) && quiet.add(track));
  // The row that offers them would take nearly as much room as a few.
  return quiet.size > 2 ? quiet : new Set();
}

function groupLanes(group: TrackGroup, groupKey: string, choices: Choices): Lane[] {
  const words = choices.filter.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (track: Track) =>
    words.every((word) => {
      // `rank:1` must not match rank 12, nor thread 1 of rank 0.
      if (word.startsWith("rank:")) return word === `rank:${group.rank}`;
      return `${group.run?.caption ?? ""} ${group.name} ${track.name}`.toLowerCase().includes(word);
    });
  const tracks = group.tracks.filter((track) => !choices.pins.has(String(track.id)) && matches(track));
  if (tracks.length === 0) return [];

  const shut = choices.shut.has(groupKey);
  const heading = { top: 0, height: HEADING_HEIGHT, group, groupKey };
  const lanes: Lane[] = [{ ...heading, kind: "group", key: groupKey, shut }];
  if (shut) return lanes;
  const quiet = quietTracks(tracks);
  const all = choices.open.has(groupKey);
  for (const track of tracks) {
    if (all || !quiet.has(track)) lanes.push(trackLane(track, group, groupKey, choices, false));
  }
  if (quiet.size) lanes.push({ ...heading, kind: "more", key: `${groupKey}+`, quiet: quiet.size });
  return lanes;
}

export function layOut(groups: TrackGroup[], choices: Choices): Layout {
  const pinned = groups.flatMap((group, i) =>
    group.tracks
      .filter((track) => choices.pins.has(String(track.id)))
      .map((track) => trackLane(track, group, `g${i}`, choices, true)),
  );
  const lanes = [...pinned, ...groups.flatMap((group, i) => groupLanes(group, `g${i}`, choices))];
  let height = 0;
  for (const lane of lanes) {
    lane.top = height;
    height += lane.height;
  }
  return { lanes, height, pinnedHeight: pinned.reduce((sum, lane) => sum + lane.height, 0) };
}

/** The top of a row within its lane. A shut track shows all of its events on its one row. */
export function rowOffset({ fold, wholeRows, thinHeight }: TrackLane, row: number): number {
  const whole = Math.min(row, wholeRows);
  return PADDING + (fold === "shut" ? 0 : whole * ROW_HEIGHT + (row - whole) * thinHeight);
}

export const rowHeight = (lane: TrackLane, row: number) => (row < lane.wholeRows ? ROW_HEIGHT : lane.thinHeight);

/** The row nearest to a height within the lane. */
export function rowAt({ fold, track, wholeRows, thinHeight }: TrackLane, offset: number): number {
  const whole = Math.min((offset - PADDING) / ROW_HEIGHT, wholeRows);
  const row = Math.floor(whole + Math.max(0, offset - PADDING - whole * ROW_HEIGHT) / thinHeight);
  return fold === "shut" ? 0 : Math.max(0, Math.min(track.rows - 1, row));
}
