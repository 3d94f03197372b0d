// Answers the timeline's questions from the one wide reply in an exported page.
// An event's id is its track, its row and its position in that row.
import { INSTANT_HUE, type Item, nearest, pack, unpack } from "../items";
import type { EventQuery, SearchQuery, TimelineQuery } from "../source";
import type { EventDetails, SearchReply, TimelineReply, TrackList } from "../types";
import { matchingNames } from "./names";
import { reduceItems, reducePoints } from "./reduce";

interface StoredTrack {
  rows: Item[][];
  points?: number[];
  facts: Record<string, unknown>;
  derived: boolean;
}

interface Match {
  id: string;
  start: number;
}

export class StoredTimeline {
  private readonly tracks = new Map<number, StoredTrack>();
  private readonly usPerPixel: number;
  private found: { text: string; matches: Match[] } | undefined;

  constructor(
    private readonly reply: TimelineReply,
    list: TrackList,
  ) {
    this.usPerPixel = (reply.to_us - reply.from_us) / reply.width;
    const pixels = new Map(reply.tracks.map((track) => [track.id, track]));
    for (const group of list.groups) {
      for (const { id, name, kind } of group.tracks) {
        const { rows = [], points } = pixels.get(id) ?? {};
        const facts = { rank: group.rank, process: group.name, track: name };
        this.tracks.set(id, { rows: rows.map(unpack), points, facts, derived: kind === "derived" });
      }
    }
  }

  reduce({ from, to, width, tracks, collapsed }: TimelineQuery): TimelineReply {
    const viewport = { left: this.pixelAt(from), scale: (width * this.usPerPixel) / (to - from), width };
    const reduced = [...new Set([...tracks, ...collapsed])].map((id) => {
      const { rows = [], points } = this.tracks.get(id) ?? {};
      if (points) return { id, points: reducePoints(points, viewport) };
      const wanted = collapsed.includes(id) ? rows.slice(0, 1) : rows;
      return { id, rows: wanted.map((row) => pack(reduceItems(row, viewport))) };
    });
    return { from_us: from, to_us: to, width, names: this.reply.names, tracks: reduced };
  }

  event(query: EventQuery): EventDetails | null {
    if ("id" in query) {
      const [track = -1, row = -1, position = -1] = query.id.split(":").map(Number);
      return this.details(track, row, position);
    }
    const items = this.tracks.get(query.track)?.rows[query.row] ?? [];
    const position = nearest(items, this.pixelAt(query.at), query.within / this.usPerPixel);
    return position === undefined ? null : this.details(query.track, query.row, position);
  }

  search({ q, direction, after, at = 0 }: SearchQuery): SearchReply {
    const matches = this.matches(q);
    const total = matches.length;
    if (total === 0) return { total, position: null, event: null };
    const current = matches.findIndex((match) => match.id === after);
    const from = this.pixelAt((after ? this.event({ id: after })?.start_us : undefined) ?? at);
    const ahead = current >= 0 ? current : matches.filter((match) => match.start < from).length;
    const step = direction === "previous" ? -1 : Number(current >= 0);
    const position = (ahead + step + total) % total;
    return { total, position: position + 1, event: this.event(matches[position]!) };
  }

  private matches(text: string): Match[] {
    if (this.found?.text === text) return this.found.matches;
    const wanted = [false, ...matchingNames(this.reply.names, text)];
    const [own, ofDerived]: [Match[], Match[]] = [[], []];
    for (const [track, { rows, derived }] of this.tracks) {
      const list = derived ? ofDerived : own;
      rows.forEach((items, row) =>
        items.forEach(({ name, start }, i) => wanted[name] && list.push({ id: `${track}:${row}:${i}`, start })),
      );
    }
    // Derived tracks repeat the events above them, but only they name the instruction of a GPU's kernel.
    const matches = (own.length ? own : ofDerived).sort((a, b) => a.start - b.start);
    this.found = { text, matches };
    return matches;
  }

  private details(track: number, row: number, position: number): EventDetails | null {
    const stored = this.tracks.get(track);
    const item = stored?.rows[row]?.[position];
    if (!stored || !item) return null;
    const instant = item.hue === INSTANT_HUE;
    return {
      id: `${track}:${row}:${position}`,
      name: item.density ? "Several events, merged in this export" : (this.reply.names[item.name - 1] ?? "Unnamed"),
      kind: instant ? "instant" : "span",
      track,
      row,
      start_us: this.reply.from_us + item.start * this.usPerPixel,
      duration_us: instant ? 0 : (item.end - item.start) * this.usPerPixel,
      facts: { ...stored.facts, "accurate to": `${this.usPerPixel.toPrecision(2)} µs` },
      args: {},
      links: [],
      total_links: 0,
    };
  }

  private pixelAt(time: number): number {
    return (time - this.reply.from_us) / this.usPerPixel;
  }
}
