// Data from `steplens view`. Every URL is relative, so that the app works behind a path prefix.
import { asTimes } from "./amounts";
import { sharing } from "./sharing";
import type { RunSource, Source, TableQuery } from "./source";
import type { Diff, DiffNode, EventDetails, FlameNode, Preset, TableInfo, TablePage } from "./types";

function url(route: string, query: object): string {
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(query)) {
    const text = String(value ?? "");
    if (text) search.set(key, text);
  }
  return search.size ? `api/${route}?${search}` : `api/${route}`;
}

const get = <T>(route: string, query: object, signal?: AbortSignal) => request<T>(url(route, query), { signal });

export async function request<T>(address: string, init?: RequestInit): Promise<T> {
  const reply = await fetch(address, init).catch(() => {
    throw new Error("The server does not answer. Is `steplens view` still running?");
  });
  if (reply.ok) return (await reply.json()) as T;
  // A proxy in between may answer with something other than JSON.
  const body = (await reply.json().catch(() => ({}))) as { error?: string };
  throw new Error(body.error ?? `The server answered with status ${reply.status}.`);
}

function withSettings({ settings = {}, ...query }: TableQuery): object {
  return { ...query, ...Object.fromEntries(Object.entries(settings).map(([key, value]) => [`set.${key}`, value])) };
}

function open(run: string, only?: string): RunSource {
  const shared = sharing<TablePage>();
  const ask = <T>(route: string, query: object = {}, signal?: AbortSignal) => get<T>(route, { run, ...query }, signal);
  const tableRoute = (name: string) => `tables/${encodeURIComponent(name)}`;
  return {
    live: true,
    report: (signal) => ask("report", {}, signal),
    tables: async () => (await ask<{ tables: TableInfo[] }>("tables")).tables,
    presets: async () => (await ask<{ presets: Preset[] }>("tables")).presets,
    available: (signal) => ask("available", {}, signal),
    table: (name, query, signal) =>
      shared(url(name, withSettings(query)), (signal) => ask(tableRoute(name), withSettings(query), signal), signal),
    csvUrl: (name, query) => url(tableRoute(name), { run, ...withSettings(query), format: "csv" }),
    sourceFile: (file, signal) => ask("source", { file }, signal),
    flame: async (query, signal) => (await ask<{ nodes: FlameNode[] }>("flame", query, signal)).nodes,
    stacks: (signal) => ask("stacks", {}, signal),
    callGraph: (query, signal) => ask("call-graph", withSettings(query), signal),
    tracks: (signal) => ask("tracks", { only }, signal),
    timeline: (query) => ask("timeline", { only, ...query }),
    event: async (query, signal) =>
      (await ask<{ event: EventDetails | null }>("event", { only, ...query }, signal)).event,
    search: (query, signal) => ask("search", { only, ...query }, signal),
    criticalPath: (step, signal) => ask("critical-path", { only, step }, signal),
    diff: async (query, signal) => asTimes(await ask<Diff>("diff", query, signal)),
    diffFlame: async (query, signal) => asTimes((await ask<{ nodes: DiffNode[] }>("diff/flame", query, signal)).nodes),
  };
}

export const liveSource: Source = { live: true, runs: () => get("runs", {}), open };
