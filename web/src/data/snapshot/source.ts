// Data from within an exported page, which makes no requests.
import type { RunSource, Selection, Source, TableQuery } from "../source";
import type {
  CallGraph,
  FlameNode,
  Preset,
  Report,
  RunInfo,
  Stacks,
  TableInfo,
  TablePage,
  TimelineReply,
  TrackList,
} from "../types";
import { queryRows, toCsv } from "./table";
import { StoredTimeline } from "./timeline";

export interface Snapshot {
  report: Report;
  tables: { tables: TableInfo[]; presets: Preset[] };
  tracks: TrackList;
  /** By the table's name, and for some by its options too. */
  pages: Record<string, TablePage>;
  sources: Record<string, string>;
  flames: Record<string, { nodes: FlameNode[] }>;
  stacks: Stacks;
  call_graphs: Record<string, CallGraph>;
  timeline: TimelineReply;
}

/** Runs `compute` as a promise, so that what it throws becomes a rejection. */
const later = <T>(compute: () => T) => Promise.resolve().then(compute);

const needsServer = () => Promise.reject(new Error("An exported page does not hold this. `steplens view` has it."));

function refuseTimes({ steps, from, to }: Selection) {
  if (steps || from !== undefined || to !== undefined) {
    throw new Error("An exported page has figures for the whole run only. `steplens view` can narrow them.");
  }
}

function refuseOptions({ set, settings = {} }: TableQuery) {
  const [option] = set ? [set] : Object.keys(settings);
  if (option)
    throw new Error(`An exported page has default options only. Setting \`${option}\` needs \`steplens view\`.`);
}

const keyOf = (table: string, { settings = {} }: TableQuery) =>
  [
    table,
    ...Object.entries(settings)
      .map((pair) => pair.join("="))
      .sort(),
  ].join(" ");

function openSnapshot(snapshot: Snapshot): RunSource {
  let stored: StoredTimeline | undefined;
  const timeline = () => (stored ??= new StoredTimeline(snapshot.timeline, snapshot.tracks));
  const find = (name: string, query: TableQuery) => {
    const page = snapshot.pages[keyOf(name, query)];
    if (!page || query.set) refuseOptions(query);
    const info = snapshot.tables.tables.find((table) => table.name === name);
    if (!page || !info) throw new Error(`This exported page does not hold the table ${name}.`);
    return { page, columns: info.columns };
  };
  let download = "";
  return {
    live: false,
    report: () => later(() => snapshot.report),
    tables: () => later(() => snapshot.tables.tables),
    presets: () => later(() => snapshot.tables.presets),
    available: () =>
      later(() => ({ tables: Object.keys(snapshot.pages).filter((name) => snapshot.pages[name]!.total > 0) })),
    table: (name, query) =>
      later(() => {
        refuseTimes(query);
        const { page, columns } = find(name, query);
        const rows = queryRows(page.rows, columns, query);
        const { offset = 0, limit = 200 } = query;
        const total = query.filter || query.ranks ? rows.length : page.total;
        return { ...page, total, available: rows.length, offset, rows: rows.slice(offset, offset + limit) };
      }),
    csvUrl: (name, query) => {
      const { page, columns } = find(name, query);
      URL.revokeObjectURL(download);
      const csv = toCsv(queryRows(page.rows, columns, query), columns);
      return (download = URL.createObjectURL(new Blob([csv], { type: "text/csv" })));
    },
    sourceFile: (file) =>
      later(() =>
        Object.hasOwn(snapshot.sources, file)
          ? { file, text: snapshot.sources[file]!, reason: null }
          : { file, text: null, reason: "this exported page does not hold it; `steplens view --source DIR` shows it" },
      ),
    flame: (query) =>
      later(() => {
        refuseTimes(query);
        return snapshot.flames[`${query.by} ${query.direction}`]?.nodes ?? [];
      }),
    stacks: () => later(() => snapshot.stacks),
    callGraph: ({ set, settings: { by = "", ...settings } = {}, ...selection }) =>
      later(() => {
        refuseTimes(selection);
        refuseOptions({ set: set === "fold" ? "" : set || "libraries", settings });
        if (!Object.hasOwn(snapshot.call_graphs, by)) throw new Error(`This exported page has no call graph by ${by}.`);
        return snapshot.call_graphs[by]!;
      }),
    tracks: () => later(() => snapshot.tracks),
    timeline: (query) => later(() => timeline().reduce(query)),
    event: (query) => later(() => timeline().event(query)),
    search: (query) => later(() => timeline().search(query)),
    criticalPath: needsServer,
    diff: needsServer,
    diffFlame: needsServer,
  };
}

export function snapshotSource(snapshot: Snapshot): Source {
  const name = snapshot.report.run;
  const run: RunInfo = { name, files: 0, size_bytes: 0, state: "ready", progress: null, error: null };
  const source = openSnapshot(snapshot);
  return {
    live: false,
    runs: () => later(() => ({ paths: [], searching: null, problems: [], runs: [run] })),
    open: () => source,
  };
}
