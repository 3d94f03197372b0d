// The rows of a table with a depth column, which open and close.
import { useMemo } from "preact/hooks";
import { queryRows } from "../data/snapshot/table";
import type { TableQuery } from "../data/source";
import { useSettled } from "../lib/useSettled";
import { useWindow } from "../lib/useWindow";
import { param } from "../state/location";
import { Empty } from "../widgets/Status";
import { shownColumns } from "./columns";
import { Grid, ROW_HEIGHT } from "./Grid";
import { sortInUrl } from "./query";
import { Row } from "./Row";
import { ancestorsOf, buildTree, firstOpen, visibleRows } from "./tree";
import { useFolds } from "./useFolds";
import type { BodyProps } from "./usePages";

const FIRST_ROWS = 60;
const INDENT = 14;
/** Deeper rows are indented no further, so that their names stay in sight, and say how deep they are. */
const MOST_INDENTS = 16;
/** Column widths are measured on this many rows. */
const MEASURED_ROWS = 2000;

export function TreeRows({ source, table, first }: BodyProps) {
  const filter = useSettled(param("filter"));
  const { sort, order } = sortInUrl(table);
  const columns = useMemo(() => shownColumns(table, { ...first, rows: first.rows.slice(0, MEASURED_ROWS) }), [first]);
  const positions = useMemo(() => new Map(first.rows.map((values, row) => [values, row])), [first]);
  const find = (query: TableQuery) =>
    queryRows(first.rows, table.columns, query).map((values) => positions.get(values)!);

  const tree = useMemo(() => {
    const depth = table.columns.findIndex(({ unit }) => unit === "depth");
    return buildTree(
      first.rows.map((values) => Number(values[depth])),
      find({ sort, order }),
    );
  }, [first, sort, order]);
  const matches = useMemo(() => (filter ? new Set(find({ filter })) : undefined), [first, filter]);
  const initial = useMemo(() => (matches ? ancestorsOf(tree, matches) : firstOpen(tree, FIRST_ROWS)), [first, matches]);
  const { open, toggle, reset } = useFolds(tree, initial);

  const visible = useMemo(() => visibleRows(tree, open, matches), [tree, open, matches]);
  const view = useWindow(visible.length, ROW_HEIGHT, initial);
  const level = (row: number) => tree.depths[row]! > MOST_INDENTS && <span class="level">{tree.depths[row]}</span>;
  const branch = (row: number) => {
    const style = { marginLeft: Math.min(MOST_INDENTS, tree.depths[row]!) * INDENT };
    if (!tree.children[row]!.length) return <span class="branch" style={style} />;
    const label = open.has(row) ? "Collapse" : "Expand";
    return (
      <button
        class="branch"
        style={style}
        aria-label={label}
        aria-expanded={open.has(row)}
        onClick={() => toggle(row)}
      />
    );
  };
  return (
    <>
      <Grid label={table.name} columns={columns} view={view}>
        {view.indices.map((index) => {
          const row = visible[index]!;
          return (
            <Row
              key={row}
              table={table}
              columns={columns}
              page={first}
              values={first.rows[row]!}
              live={source.live}
              branch={[level(row), branch(row)]}
            />
          );
        })}
      </Grid>
      {visible.length === 0 && <Empty title="No row matches the filter" />}
      <div class="tree-actions">
        <button class="quiet" onClick={() => reset("all")}>
          Expand all
        </button>
        <button class="quiet" onClick={() => reset("none")}>
          Collapse all
        </button>
      </div>
    </>
  );
}
