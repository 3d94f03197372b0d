// Data from within an exported page, which makes no requests.
import type { RunSource, Selection, Source, TableQuery } from "../source";
import type { FlameNode, Report, RunInfo, TableInfo, TablePage, TimelineReply, TrackList } from "../types";
import { queryRows, toCsv } from "./table";
import { StoredTimeline } from "./timeline";

export interface Snapshot {
  report: Report;
  tables: { tables: TableInfo[] };
  tracks: TrackList;
  pages: Record<string, TablePage>;
  sources: Record<string, string>;
  flames: Record<string, { nodes: FlameNode[] }>;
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

function openSnapshot(snapshot: Snapshot): RunSource {
  let stored: StoredTimeline | undefined;
  const timeline = () => (stored ??= new StoredTimeline(snapshot.timeline, snapshot.tracks));
  const find = (name: string) => {
    const page = snapshot.pages[name];
    const info = snapshot.tables.tables.find((table) => table.name === name);
    if (!page || !info) throw new Error(`This exported page does not hold the table ${name}.`);
    return { page, columns: info.columns };
  };
  let download = "";
  return {
    live: false,
    report: () => later(() => snapshot.report),
    tables: () => later(() => snapshot.tables.tables),
    available: () => later(() => Object.keys(snapshot.pages).filter((name) => snapshot.pages[name]!.total > 0)),
    table: (name, query) =>
      later(() => {
        refuseTimes(query);
        refuseOptions(query);
        const { page, columns } = find(name);
        const rows = queryRows(page.rows, columns, query);
        const { offset = 0, limit = 200 } = query;
        const total = query.filter || query.ranks ? rows.length : page.total;
        return { ...page, total, available: rows.length, offset, rows: rows.slice(offset, offset + limit) };
      }),
    csvUrl: (name, query) => {
      const { page, columns } = find(name);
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
