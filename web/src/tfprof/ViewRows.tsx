// The rows of a view with its selected columns, alone or beside those of a base.
import { useMemo } from "preact/hooks";
import { liveSource } from "../data/live";
import { loadPages, numberIn, type Row, toRow } from "../data/rows";
import type { Column, TableInfo, TablePage } from "../data/types";
import { useLoad } from "../lib/useLoad";
import { param } from "../state/location";
import { TreeRows } from "../table/TreeRows";
import type { BodyProps } from "../table/usePages";
import { Failure, Loading } from "../widgets/Status";
import { compared } from "./compared";
import { columnsNamed, leadOf, selected, shortNames, type View, wordsOf } from "./views";

export const baseInUrl = () => (param("base") === param("run") ? "" : param("base"));

/** A view in the form of a table's reply. */
function asTable(table: TableInfo, first: TablePage, { columns: shown, rows }: View) {
  // A row's link needs these.
  const unseen = columnsNamed(table, ["file", "line"]);
  const columns = [...shown, ...unseen].map((it): Column => (it.name === "name" ? { ...it, unit: "symbol" } : it));
  const describe = ({ name }: Column, position: number) => ({
    name,
    has_data: position < shown.length && rows.some((row) => (row[name] ?? "") !== ""),
    max: rows.reduce((most, row) => Math.max(most, numberIn(row, name) ?? 0), 0),
  });
  return {
    table: { ...table, columns },
    first: {
      ...first,
      rows: rows.map((row) => columns.map(({ name }) => row[name] ?? null)),
      columns: columns.map(describe),
      short_names: table.name === "tfprof-scope" ? shortNames(rows) : {},
    },
  };
}

export function ViewRows({ source, table, query, first }: BodyProps) {
  const [base, words] = [source.live ? baseInUrl() : "", wordsOf(param("set.select"))];
  const rowsOf = (page: TablePage): Row[] => page.rows.map((values) => toRow(table, values));
  const { data, error, loading } = useLoad(
    async (signal) => (base ? rowsOf(await loadPages(liveSource.open(base), table.name, query, signal)) : undefined),
    [base, table.name, query],
  );
  const shown = useMemo(() => {
    const [rows, lead] = [rowsOf(first), leadOf(words, query.settings?.order_by)];
    return asTable(table, first, data ? compared(table, data, rows, words, lead) : selected(table, rows, words, lead));
  }, [first, data, words.join()]);
  if (error) return <Failure title="The base cannot be shown" error={error} />;
  if (base && loading) return <Loading label={`Comparing with ${base}…`} />;
  return <TreeRows source={source} query={query} {...shown} />;
}
