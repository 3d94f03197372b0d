// Finds an instruction to put in the middle. The server searches, so a module's size does not matter here.
import { amountIn, type Row, textIn, toRow } from "../data/rows";
import type { Run } from "../data/source";
import type { TablePage } from "../data/types";
import { count, duration, plural } from "../lib/format";
import { useSettled } from "../lib/useSettled";
import { param } from "../state/location";
import { queryInUrl } from "../table/query";
import { tableNamed, useRows } from "../table/useRows";
import { SearchField } from "../widgets/SearchField";

const MOST_LISTED = 100;
const MOST_SEARCHED = 10_000;

export function Finder({ run, selected, onSelect }: { run: Run; selected?: Row; onSelect: (row: Row) => void }) {
  const table = tableNamed(run, "instructions")!;
  const text = param("find").trim();
  const filter = useSettled(text);
  const { data, error, loading } = useRows(run, table.name, { filter, limit: MOST_LISTED });
  const rows = data?.rows ?? [];
  // The list may be of an earlier text, and a whole name may come far down among longer ones.
  const onEnter = () => {
    const query = { ...queryInUrl(table), filter: text, limit: MOST_SEARCHED };
    const choose = ({ rows, total }: TablePage) => {
      const found = rows.map((values) => toRow(table, values));
      const row = found.find(({ name }) => name === text) ?? (text && found.length < total ? { name: text } : found[0]);
      if (row && param("find").trim() === text) onSelect(row);
    };
    // The list reports a failure.
    run.source.table(table.name, query).then(choose, () => undefined);
  };
  return (
    <div class="graph-finder">
      <SearchField label="Find an instruction" name="find" main onEnter={onEnter} />
      <ul aria-label="Instructions" aria-busy={loading}>
        {rows.map((row) => (
          <li key={row.name}>
            <button
              title={`${row.name} ${row.opcode} ${row.shape}`}
              aria-current={row.name === selected?.name || undefined}
              onClick={() => onSelect(row)}
            >
              <span class="clipped">{textIn(row, "name")}</span>
              <span class="muted">{row.self_us ? duration(amountIn(row, "self_us")) : ""}</span>
            </button>
          </li>
        ))}
      </ul>
      <p class="remark">
        {error ??
          (data &&
            `${rows.length < data.page.total ? `${count(rows.length)} of ` : ""}${plural(data.page.total, "instruction")}`)}
      </p>
    </div>
  );
}
