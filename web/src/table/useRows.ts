import { loadPages, type Row, toRow } from "../data/rows";
import type { Run, TableQuery } from "../data/source";
import type { TableInfo, TablePage } from "../data/types";
import { type Load, useLoad } from "../lib/useLoad";
import { queryInUrl } from "./query";

export interface Rows {
  table: TableInfo;
  page: TablePage;
  rows: Row[];
}

export const tableNamed = (run: Run, name: string) => run.tables.find((table) => table.name === name);

export async function loadRows(run: Run, name: string, query: TableQuery, signal: AbortSignal): Promise<Rows> {
  const table = tableNamed(run, name);
  if (!table) throw new Error(`There is no table ${name}.`);
  const page = await loadPages(run.source, name, query, signal);
  return { table, page, rows: page.rows.map((values) => toRow(table, values)) };
}

/** A table's rows under the URL's selection and options, to which `more` adds. `settings` stand in for the URL's. */
export function useRows(run: Run, name: string, more: TableQuery = {}, settings?: TableQuery["settings"]): Load<Rows> {
  const table = tableNamed(run, name);
  const inUrl = table && { ...queryInUrl(table), ...(settings && { settings }) };
  // A chart's own options only save work, so an exported page does without them.
  const query = { ...inUrl, ...more, settings: { ...inUrl?.settings, ...(run.source.live && more.settings) } };
  return useLoad((signal) => loadRows(run, name, query, signal), [name, query]);
}
