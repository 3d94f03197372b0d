// What the pages need of their data, whether it comes from a server or from within an exported page.
import type {
  Available,
  CallGraph,
  CriticalPath,
  Diff,
  DiffNode,
  EventDetails,
  FlameNode,
  Preset,
  Report,
  RunList,
  SearchReply,
  SourceFile,
  Stacks,
  TableInfo,
  TablePage,
  TimelineReply,
  TrackList,
} from "./types";

export interface Selection {
  ranks?: string;
  steps?: string;
  from?: number;
  to?: number;
}

export const isNarrowed = ({ ranks, steps, from, to }: Selection) =>
  !!ranks || !!steps || from !== undefined || to !== undefined;

/** Whether the run has a framework's trace, rather than only a profile of its Python code. */
export const isTraced = ({ profile, top }: Report) =>
  !profile ||
  Object.entries(top).some(([table, rows]) => table !== "lines" && table !== "frames" && rows.total_rows > 0);

export interface TableQuery extends Selection {
  filter?: string;
  sort?: string;
  order?: string;
  /** The flags that are on, with commas between. */
  set?: string;
  /** The options that take a value. */
  settings?: Record<string, string>;
  offset?: number;
  limit?: number;
}

export interface FlameQuery extends Selection {
  by: string;
  direction: string;
}

export interface DiffQuery extends Selection {
  base: string;
  measure?: string;
}

export interface TimelineQuery {
  from: number;
  to: number;
  width: number;
  tracks: number[];
  collapsed: number[];
}

export type EventQuery = { id: string } | { track: number; row: number; at: number; within: number };

export interface SearchQuery {
  q: string;
  direction: "next" | "previous";
  after?: string;
  at?: number;
}

export interface RunSource {
  /** False in an exported page, which cannot narrow, set options or give arguments. */
  readonly live: boolean;
  report(signal?: AbortSignal): Promise<Report>;
  tables(): Promise<TableInfo[]>;
  presets(): Promise<Preset[]>;
  available(signal?: AbortSignal): Promise<Available>;
  table(name: string, query: TableQuery, signal?: AbortSignal): Promise<TablePage>;
  /** A URL that downloads the rows. */
  csvUrl(name: string, query: TableQuery): string;
  sourceFile(file: string, signal?: AbortSignal): Promise<SourceFile>;
  flame(query: FlameQuery, signal?: AbortSignal): Promise<FlameNode[]>;
  stacks(signal?: AbortSignal): Promise<Stacks>;
  callGraph(query: TableQuery, signal?: AbortSignal): Promise<CallGraph>;
  tracks(signal?: AbortSignal): Promise<TrackList>;
  timeline(query: TimelineQuery): Promise<TimelineReply>;
  event(query: EventQuery, signal?: AbortSignal): Promise<EventDetails | null>;
  search(query: SearchQuery, signal?: AbortSignal): Promise<SearchReply>;
  /** With no step, that of one of median length. */
  criticalPath(step: string, signal?: AbortSignal): Promise<CriticalPath>;
  diff(query: DiffQuery & { limit: number }, signal?: AbortSignal): Promise<Diff>;
  diffFlame(query: DiffQuery & { by: string }, signal?: AbortSignal): Promise<DiffNode[]>;
}

export interface Source {
  readonly live: boolean;
  runs(): Promise<RunList>;
  /** With `only`, its timeline has those ranks alone. */
  open(run: string, only?: string): RunSource;
}

/** A loaded run, as every page receives it. */
export interface Run {
  source: RunSource;
  report: Report;
  tables: TableInfo[];
}
