import type { RunSource } from "../data/source";
import type { TableInfo, TablePage } from "../data/types";
import { count, title } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { link } from "../state/location";
import { gridColumns, shownColumns } from "../table/columns";
import { Row } from "../table/Row";
import { Failure, Loading } from "../widgets/Status";

const ROWS = 8;

interface Props {
  source: RunSource;
  table: TableInfo;
}

function Excerpt({ source, table, page }: Props & { page: TablePage }) {
  const columns = shownColumns(table, page).filter((column) => !column.detail);
  return (
    <div class="table" role="table" aria-label={table.name} style={{ "--columns": gridColumns(columns, true) }}>
      <div class="row head" role="row">
        {columns.map(({ name, label, numeric, about }) => (
          <div key={name} role="columnheader" class={numeric ? "numeric" : undefined} title={about}>
            {label}
          </div>
        ))}
      </div>
      {page.rows.map((row, i) => (
        <Row key={i} table={table} columns={columns} page={page} values={row} live={source.live} />
      ))}
    </div>
  );
}

/** The first rows of a table. */
export function TopRows({ source, table }: Props) {
  const { data: page, error } = useLoad((signal) => source.table(table.name, { limit: ROWS }, signal));
  return (
    <section class="card top-rows">
      <header>
        <h2>{title(table.name)}</h2>
        <span class="muted spacer">{table.about}</span>
        {page && <a href={link({ page: table.name })}>All {count(page.total)} →</a>}
      </header>
      {page ? <Excerpt source={source} table={table} page={page} /> : error ? <Failure error={error} /> : <Loading />}
    </section>
  );
}
