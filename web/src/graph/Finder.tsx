// Finds an instruction to put in the middle. The server searches, so a module's size does not matter here.
import { amountIn, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { count, duration, plural } from "../lib/format";
import { useSettled } from "../lib/useSettled";
import { param } from "../state/location";
import { useRows } from "../table/useRows";
import { SearchField } from "../widgets/SearchField";

const MOST_LISTED = 100;

export function Finder({ run, selected, onSelect }: { run: Run; selected?: Row; onSelect: (row: Row) => void }) {
  const text = param("find").trim();
  const filter = useSettled(text);
  const { data, error, loading } = useRows(run, "instructions", { filter, limit: MOST_LISTED });
  const rows = data?.rows ?? [];
  // A whole name is taken at its word, since many longer names may come before it in the list.
  const onEnter = () => {
    const listed = filter === text && !loading ? rows : [];
    const named = listed.find((row) => row.name === text);
    const row = named ?? (listed.length === data?.page.total ? listed[0] : undefined) ?? { name: text };
    if (row.name) onSelect(row);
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
