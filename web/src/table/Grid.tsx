// The frame of a scrolling table: its headings, and room for the rows that are not in the document.
import type { ComponentChildren } from "preact";
import type { RowWindow } from "../lib/useWindow";
import { param, push } from "../state/location";
import { gridColumns, type ShownColumn } from "./columns";
import "./table.css";

/** As in table.css. */
export const ROW_HEIGHT = 28;

function Heading({ column }: { column: ShownColumn }) {
  const order = param("sort") === column.name ? param("order") || "asc" : undefined;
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

interface Props {
  label: string;
  columns: ShownColumn[];
  view: RowWindow;
  children: ComponentChildren;
}

export function Grid({ label, columns, view, children }: Props) {
  const least = columns.reduce((sum, { width }) => sum + width, 12);
  return (
    <div
      {...view.scroller}
      class={columns[0]?.name === "name" ? "table scrolling named" : "table scrolling"}
      role="table"
      aria-label={label}
      aria-rowcount={view.count + 1}
      style={{ "--columns": gridColumns(columns), "--least": `${least}px` }}
    >
      <div class="row head" role="row">
        {columns.map((column) => (
          <Heading key={column.name} column={column} />
        ))}
      </div>
      <div role="rowgroup" style={view.extent}>
        {children}
      </div>
    </div>
  );
}
