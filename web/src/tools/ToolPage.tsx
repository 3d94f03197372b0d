// One table of a tool: the tool's tabs, what narrows it, its charts, and its rows.
import { useEffect, useErrorBoundary } from "preact/hooks";
import type { Run } from "../data/source";
import type { RunInfo, TableInfo } from "../data/types";
import { sentence } from "../lib/format";
import { messageOf } from "../lib/useLoad";
import { useSettled } from "../lib/useSettled";
import { param, params, toHash } from "../state/location";
import { DataTable } from "../table/DataTable";
import { queryInUrl, sortInUrl } from "../table/query";
import { tableNamed } from "../table/useRows";
import { Narrowing } from "../widgets/Narrowing";
import { SearchField } from "../widgets/SearchField";
import { Failure, Prose } from "../widgets/Status";
import { Options } from "./Options";
import { pageOfTable, type Tab, type Tool } from "./tools";
import "./tools.css";

export interface ToolProps {
  run: Run;
  runs: RunInfo[];
  tool: Tool;
  tab: Tab;
  /** The tables with rows, once that is known. */
  filled?: string[];
}

function Tabs({ run, tool, tab: current, filled }: ToolProps) {
  return (
    <div class="tabs" role="group" aria-label="Tables">
      {tool.tabs.map(({ table, caption }) => (
        <a
          key={table}
          href={toHash({ ...params.value, page: pageOfTable(table), filter: "", sort: "", order: "" })}
          title={tableNamed(run, table)?.about}
          aria-current={table === current.table ? "page" : undefined}
          class={filled?.includes(table) === false ? "unfilled" : undefined}
        >
          {caption}
        </a>
      ))}
    </div>
  );
}

/** A chart that cannot be drawn from a trace's figures leaves the table below it working. */
function Charts({ run, tab }: Pick<ToolProps, "run" | "tab">) {
  const [error, retry] = useErrorBoundary() as [unknown, () => void];
  useEffect(() => params.subscribe(retry), []);
  if (error) return <Failure title="The charts cannot be drawn" error={messageOf(error)} />;
  return <div class="cards">{tab.charts && <tab.charts run={run} />}</div>;
}

interface SectionProps extends Pick<ToolProps, "run" | "tab"> {
  table: TableInfo;
  /** In place of the URL's. */
  settings?: Record<string, string>;
}

export function TableSection({ run: { source }, table, tab, settings }: SectionProps) {
  const query = { ...queryInUrl(table), ...(settings && { settings }), filter: useSettled(param("filter")) };
  const download = () => {
    const anchor = document.createElement("a");
    anchor.href = source.csvUrl(table.name, { ...query, ...sortInUrl(table) });
    anchor.download = `${table.name}.csv`;
    anchor.click();
  };
  const about = sentence(table.about);
  return (
    <div class="stack rows">
      <div class="toolbar">
        <SearchField label="Filter rows" name="filter" main={table.name !== "graph"} />
        <p class="muted spacer clipped" title={about}>
          <Prose text={about} />
        </p>
        <button onClick={download}>Download CSV</button>
      </div>
      <DataTable source={source} table={table} query={query} body={tab.body} />
    </div>
  );
}

export function ToolPage(props: ToolProps) {
  const { run, tool, tab, filled } = props;
  const hasRows = tool.tabs.some(({ table }) => filled?.includes(table) ?? true);
  const table = tableNamed(run, tab.table)!;
  const shared =
    tableNamed(run, tool.shares?.table ?? "")?.options.filter(({ name }) => tool.shares?.options.includes(name)) ?? [];
  const options = [...shared, ...table.options.filter(({ name }) => !shared.some((option) => option.name === name))];
  return (
    <div class="tool">
      <div class="heading">
        <h1>{tool.caption}</h1>
        {tool.tabs.length > 1 && <Tabs {...props} />}
      </div>
      <div class="toolbar">
        {run.source.live ? (
          <>
            <Options run={run} options={options} />
            <Narrowing />
          </>
        ) : (
          <p class="muted">
            <Prose
              text={`Narrowing${options.length ? ` and the options (${options.map(({ name }) => name).join(", ")}) need` : " needs"} \`steplens view\`.`}
            />
          </p>
        )}
      </div>
      {hasRows && <Charts run={run} tab={tab} />}
      <TableSection key={table.name} run={run} table={table} tab={tab} />
    </div>
  );
}
