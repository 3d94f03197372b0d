// Any table, of any length: only the rows in sight are fetched and in the document.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { RunSource, TableQuery } from "../data/source";
import type { TableInfo, TablePage } from "../data/types";
import { count, plural } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { useResize } from "../lib/useResize";
import { param, push } from "../state/location";
import { Empty, Failure, Loading } from "../widgets/Status";
import { gridColumns, type ShownColumn, shownColumns } from "./columns";
import { Row } from "./Row";
import "./table.css";

/** As in table.css. */
const ROW_HEIGHT = 28;
const PAGE_ROWS = 200;
const SPARE_ROWS = 10;

interface Props {
  source: RunSource;
  table: TableInfo;
  query: TableQuery;
}

export function DataTable({ source, table, query: unsorted }: Props) {
  const sort = table.columns.some(({ name }) => name === param("sort")) ? param("sort") : "";
  const query = { ...unsorted, sort, order: sort && param("order") };
  const { data, error, loading } = useLoad(
    async (signal) => ({ table, query, first: await source.table(table.name, { ...query, limit: PAGE_ROWS }, signal) }),
    [table.name, query],
  );
  if (error) return <Failure error={error} />;
  if (!data) return <Loading />;
  const { total, available } = data.first;
  if (total === 0) return <NoRows table={data.table} query={data.query} />;
  const remedy = source.live ? "Filter or sort to reach the rest, or download them all." : "The export holds no more.";
  return (
    <div class={loading ? "stack stale" : "stack"} aria-busy={loading}>
      <Rows source={source} {...data} />
      <p class="footnote">
        {available < total
          ? `The first ${count(available)} of ${plural(total, "row")}. ${remedy}`
          : plural(total, "row")}
      </p>
    </div>
  );
}

function NoRows({ table, query }: Omit<Props, "source">) {
  if (query.filter) return <Empty title="No row matches the filter" />;
  const narrowed = query.ranks || query.steps || query.from !== undefined || query.to !== undefined;
  return narrowed ? <Empty title="No rows in this selection" /> : <Empty title="No data" advice={table.when_empty} />;
}

function Heading({ column, query }: { column: ShownColumn; query: TableQuery }) {
  const order = query.sort === column.name ? query.order || "asc" : undefined;
  // Amounts are most often wanted largest first. A third click restores the table's own order.
  const [first, second] = column.barMax === null ? ["asc", "desc"] : ["desc", "asc"];
  const next = order === second ? { sort: "", order: "" } : { sort: column.name, order: order ? second : first };
  return (
    <div
      role="columnheader"
      class={column.numeric ? "numeric" : undefined}
      aria-sort={order ? (order === "asc" ? "ascending" : "descending") : undefined}
    >
      <button title={column.about} onClick={() => push(next)}>
        {column.label}
      </button>
    </div>
  );
}

function Rows({ source, table, query, first }: Props & { first: TablePage }) {
  const scroller = useRef<HTMLDivElement>(null);
  const [height, setHeight] = useState(0);
  const [topRow, setTopRow] = useState(0);
  useResize(scroller, (_, inner) => setHeight(inner));
  useLayoutEffect(() => {
    scroller.current!.scrollTop = 0;
    setTopRow(0);
  }, [first]);

  const columns = useMemo(() => shownColumns(table, first), [first]);
  const end = Math.min(first.available, topRow + Math.ceil(height / ROW_HEIGHT) + SPARE_ROWS);
  const start = Math.max(0, Math.min(end, topRow) - SPARE_ROWS);

  // Fetches overlap by half, so that one always holds every row in sight.
  const offset = end <= first.rows.length ? 0 : start - (start % PAGE_ROWS);
  const later = useLoad(
    async (signal) => ({
      first,
      page:
        end <= first.rows.length
          ? first
          : await source.table(table.name, { ...query, offset, limit: 2 * PAGE_ROWS }, signal),
    }),
    [table.name, query, offset, end <= first.rows.length],
  );
  const pages = later.data?.first === first ? [first, later.data.page] : [first];

  const rows = Array.from({ length: end - start }, (_, i) => {
    const index = start + i;
    const page = pages.find(({ offset, rows }) => rows[index - offset]);
    if (!page)
      return (
        <div key={index} class="row muted">
          {later.error ?? "…"}
        </div>
      );
    const row = page.rows[index - page.offset]!;
    return <Row key={index} table={table} columns={columns} page={page} row={row} live={source.live} />;
  });

  return (
    <div
      ref={scroller}
      class="table scrolling"
      role="table"
      tabIndex={0}
      aria-label={table.name}
      aria-rowcount={first.available + 1}
      style={{
        "--columns": gridColumns(columns),
        "--least": `${columns.reduce((sum, { width }) => sum + width, 12)}px`,
      }}
      onScroll={(event) => setTopRow(Math.floor(event.currentTarget.scrollTop / ROW_HEIGHT))}
    >
      <div class="row head" role="row">
        {columns.map((column) => (
          <Heading key={column.name} column={column} query={query} />
        ))}
      </div>
      <div role="rowgroup" style={{ height: first.available * ROW_HEIGHT, paddingTop: start * ROW_HEIGHT }}>
        {rows}
      </div>
    </div>
  );
}
