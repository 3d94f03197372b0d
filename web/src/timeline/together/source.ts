// Several runs as one source of a timeline. Each keeps its own index on the server; only ids and times are moved.
import type { EventQuery, RunSource, SearchQuery, TimelineQuery } from "../../data/source";
import type { EventDetails, EventPlace, SearchReply, TimelineReply, TrackList } from "../../data/types";
import type { Member } from "./members";

/** Less than any two events are apart, in microseconds. */
const HAIR = 1e-4;

/** A run whose track ids begin at `first`. */
type Part = Member & { first: number };

const trackOf = (id: string) => Number(id.split(":")[0]);
const movedId = (id: string, by: number) => id.replace(/^\d+/, (track) => `${Number(track) + by}`);
const placed = <T extends EventPlace>({ first, shift }: Part, event: T): T => ({
  ...event,
  id: movedId(event.id, first),
  track: event.track + first,
  start_us: event.start_us + shift,
});

export class Together {
  private readonly parts: Part[];

  constructor(members: Member[]) {
    let next = 0;
    this.parts = members.map((member) => {
      const first = next;
      next += member.list.groups.reduce((sum, { tracks }) => sum + tracks.length, 0);
      return { ...member, first };
    });
  }

  /** What is not about the timeline is asked of the open run. */
  source(): RunSource {
    return {
      ...this.parts[0]!.run.source,
      timeline: (query) => this.timeline(query),
      event: (query, signal) => this.event(query, signal),
      search: (query, signal) => this.search(query, signal),
    };
  }

  /** The steps of all runs come first, where they are easiest to compare. */
  list(): TrackList {
    const groups = this.parts.map(({ list, first, shift, caption, colour }) =>
      list.groups.map((group) => ({
        ...group,
        run: { caption, colour, end_us: list.end_us + shift },
        tracks: group.tracks.map((track) => ({ ...track, id: track.id + first })),
      })),
    );
    const steps = groups.flatMap((own) => own.splice(0, own[0]?.tracks[0]?.kind === "steps" ? 1 : 0));
    return {
      only: this.parts[0]!.list.only,
      start_us: Math.min(...this.parts.map(({ list, shift }) => list.start_us + shift)),
      end_us: Math.max(...this.parts.map(({ list, shift }) => list.end_us + shift)),
      groups: [...steps, ...groups.flat()],
    };
  }

  private partOf(track: number): Part {
    return this.parts.findLast(({ first }) => first <= track) ?? this.parts[0]!;
  }

  private async timeline({ from, to, width, tracks, collapsed }: TimelineQuery): Promise<TimelineReply> {
    const ask = async (part: Part) => {
      const own = (ids: number[]) => ids.filter((id) => this.partOf(id) === part).map((id) => id - part.first);
      const query = { from: from - part.shift, to: to - part.shift, width, tracks: own(tracks) };
      return query.tracks.length ? part.run.source.timeline({ ...query, collapsed: own(collapsed) }) : undefined;
    };
    const joined: TimelineReply = { from_us: from, to_us: to, width, names: [], tracks: [] };
    for (const [i, reply] of (await Promise.all(this.parts.map(ask))).entries()) {
      const renamed = (row: number[]) => row.map((it, at) => (at % 4 === 3 && it ? it + joined.names.length : it));
      for (const { id, rows, points } of reply?.tracks ?? [])
        joined.tracks.push({ id: id + this.parts[i]!.first, rows: rows?.map(renamed), points });
      joined.names = joined.names.concat(reply?.names ?? []);
    }
    return joined;
  }

  private async event(query: EventQuery, signal?: AbortSignal): Promise<EventDetails | null> {
    const part = this.partOf("id" in query ? trackOf(query.id) : query.track);
    const own =
      "id" in query
        ? { id: movedId(query.id, -part.first) }
        : { ...query, track: query.track - part.first, at: query.at - part.shift };
    const event = await part.run.source.event(own, signal);
    if (!event) return null;
    const links = event.links.map((link) => placed(part, link));
    return { ...placed(part, event), run: part.name, facts: { run: part.caption, ...event.facts }, links };
  }

  /** Each run offers its nearest match. Events that begin together go in the order of their runs. */
  private async search({ q, direction, after, at = 0 }: SearchQuery, signal?: AbortSignal): Promise<SearchReply> {
    const holder = after === undefined ? undefined : this.partOf(trackOf(after));
    const id = holder && movedId(after!, -holder.first);
    const start = (await holder?.run.source.event({ id: id! }))?.start_us ?? at;
    const isNext = direction === "next";
    const ask = async (part: Part) => {
      const tie = !holder ? 0 : part.first < holder.first ? HAIR : -HAIR;
      const at = start + ((holder?.shift ?? 0) - part.shift) + tie;
      const from = part === holder ? { after: id } : { at };
      const { total, position, event } = await part.run.source.search({ q, direction, ...from }, signal);
      if (!event || position === null) return [];
      const edge = part === holder && isNext ? at + 2 * HAIR : at;
      const wrapped = isNext ? position === 1 && event.start_us < edge : position === total && event.start_us >= edge;
      const before = isNext ? (wrapped ? total : position - 1) : wrapped ? 0 : position;
      return [{ total, before, wrapped, event: placed(part, event) }];
    };
    const offers = (await Promise.all(this.parts.map(ask))).flat();
    const [total, before] = (["total", "before"] as const).map((key) => offers.reduce((sum, it) => sum + it[key], 0));
    const ahead = offers.filter(({ wrapped }) => !wrapped);
    const inTime = (ahead.length ? ahead : offers).sort(({ event: a }, { event: b }) =>
      Math.abs(a.start_us - b.start_us) < HAIR ? 0 : a.start_us - b.start_us,
    );
    const event = inTime.at(isNext ? 0 : -1)?.event ?? null;
    const position = ahead.length ? before! + Number(isNext) : isNext ? 1 : total!;
    return { total: total!, position: event && position, event };
  }
}
