// Any table, of any length: only the rows in sight are in the document and, unless it is a tree, fetched.
import type { ComponentType } from "preact";
import { useMemo } from "preact/hooks";
import { loadPages } from "../data/rows";
import { isNarrowed, type TableQuery } from "../data/source";
import type { TableInfo } from "../data/types";
import { count, plural } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { useWindow } from "../lib/useWindow";
import { Empty, Failure, Loading, Messages } from "../widgets/Status";
import { isTree, shownColumns } from "./columns";
import { Grid, ROW_HEIGHT } from "./Grid";
import { sortInUrl } from "./query";
import { Row } from "./Row";
import { TreeRows } from "./TreeRows";
import { type BodyProps, PAGE_ROWS, usePages } from "./usePages";

interface Props extends Omit<BodyProps, "first"> {
  /** Shows the rows in place of a grid. */
  body?: ComponentType<BodyProps>;
}

export function DataTable({ source, table, query: unsorted, body }: Props) {
  // A tree is sorted and filtered here, where each row can stay under its parent.
  const query = isTree(table) ? { ...unsorted, filter: "" } : { ...unsorted, ...sortInUrl(table), limit: PAGE_ROWS };
  const { data, error, loading } = useLoad(
    async (signal) => ({ table, query, first: await loadPages(source, table.name, query, signal) }),
    [table.name, query],
  );
  if (error) return <Failure error={error} />;
  if (!data) return <Loading />;
  const { total, available, warnings, notes } = data.first;
  const Body = body ?? (isTree(table) ? TreeRows : FlatRows);
  const reach = isTree(table)
    ? "Download them all to reach the rest."
    : "Filter or sort to reach the rest, or download them all.";
  const remedy = source.live ? reach : "The export holds no more.";
  return (
    <div class={loading ? "stack stale" : "stack"} aria-busy={loading}>
      <Messages kind="Warning" texts={warnings} />
      <Messages kind="Note" texts={notes} />
      {total === 0 ? (
        <NoRows table={data.table} query={data.query} />
      ) : (
        <>
          <Body source={source} {...data} />
          <p class="footnote">
            {available < total
              ? `The first ${count(available)} of ${plural(total, "row")}. ${remedy}`
              : plural(total, "row")}
          </p>
        </>
      )}
    </div>
  );
}

function NoRows({ table, query }: { table: TableInfo; query: TableQuery }) {
  if (query.filter) return <Empty title="No row matches the filter" />;
  return isNarrowed(query) ? (
    <Empty title="No rows in this selection" />
  ) : (
    <Empty title="No data" advice={table.when_empty} />
  );
}

function FlatRows(props: BodyProps) {
  const { source, table, first } = props;
  const columns = useMemo(() => shownColumns(table, first), [first]);
  const view = useWindow(first.available, ROW_HEIGHT, first);
  const { at, missing } = usePages(props, view);
  return (
    <Grid label={table.name} columns={columns} view={view}>
      {view.indices.map((index) => {
        const row = at(index);
        if (row) return <Row key={index} table={table} columns={columns} {...row} live={source.live} />;
        return (
          <div key={index} class="row muted">
            {missing}
          </div>
        );
      })}
    </Grid>
  );
}
