import { useEffect, useState } from "preact/hooks";
import type { Run } from "../data/source";
import type { TableInfo } from "../data/types";
import { sentence, title } from "../lib/format";
import { param, push } from "../state/location";
import { Narrowing, selectionInUrl } from "../widgets/Narrowing";
import { SearchField } from "../widgets/SearchField";
import { Prose } from "../widgets/Status";
import { DataTable } from "./DataTable";

/** Each filter is a pass over the table, which is not worth making for every letter. */
const TYPING_PAUSE_MS = 200;

function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

function Options({ table }: { table: TableInfo }) {
  const on = param("set").split(",").filter(Boolean);
  const toggle = (name: string) =>
    push({ set: (on.includes(name) ? on.filter((other) => other !== name) : [...on, name]).join(",") });
  return (
    <>
      {table.options.map(({ name, about }) => (
        <label key={name} title={about}>
          <input type="checkbox" checked={on.includes(name)} onChange={() => toggle(name)} />
          {name}
        </label>
      ))}
    </>
  );
}

export function TablePage({ run: { source }, table }: { run: Run; table: TableInfo }) {
  const query = { ...selectionInUrl(), filter: useSettled(param("filter")), set: param("set") };
  const download = () => {
    const anchor = document.createElement("a");
    anchor.href = source.csvUrl(table.name, { ...query, sort: param("sort"), order: param("order") });
    anchor.download = `${table.name}.csv`;
    anchor.click();
  };
  return (
    <div class="stack">
      <div class="heading">
        <h1>{title(table.name)}</h1>
        <p class="muted">
          <Prose text={sentence(table.about)} />
        </p>
      </div>
      <div class="toolbar">
        <SearchField label="Filter rows" name="filter" main />
        {source.live && <Narrowing />}
        {source.live && <Options table={table} />}
        <span class="spacer" />
        <button onClick={download}>Download CSV</button>
      </div>
      <DataTable source={source} table={table} query={query} />
    </div>
  );
}
