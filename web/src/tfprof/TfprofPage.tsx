// TFProf's views of a profile context, beside their options.
import { CallGraphView } from "../calls/CallGraphView";
import { type Row, textIn } from "../data/rows";
import type { TableInfo } from "../data/types";
import { commonFolder } from "../lib/format";
import { link, param, type Params, params, toHash } from "../state/location";
import { WHOLE_RUN } from "../state/selection";
import { settingsInUrl } from "../table/query";
import { tableNamed, useRows } from "../table/useRows";
import { around, formatSpan, spanOfRow } from "../timeline/span";
import { TableSection, type ToolProps } from "../tools/ToolPage";
import { Picker } from "../widgets/Picker";
import { Empty } from "../widgets/Status";
import { OptionsPanel } from "./OptionsPanel";
import { baseInUrl, ViewRows } from "./ViewRows";
import { NUMBERS } from "./views";
import "./tfprof.css";

const numberOf = (step: Row) => textIn(step, "name").replace(/^step /, "");

/** The rows are the same whichever columns are selected. */
const shapingOptions = (table: TableInfo) => table.options.map(({ name }) => name).filter((name) => name !== "select");

/** At the chosen step, or else at the last, which is past any warming up. A base is beside it, at the same step. */
function timelineLink(steps: Row[]): string {
  const step = steps.find((step) => numberOf(step) === param("set.step")) ?? steps.at(-1);
  const span = step && spanOfRow(step);
  const beside = baseInUrl() && { with: baseInUrl(), align: "step", at: textIn(step, "step") };
  return link({ page: "timeline", zoom: span && formatSpan(around(span, beside ? 0.4 : 0.9)), ...beside });
}

function Views({ run, tool, tab, filled, steps }: ToolProps & { steps: Row[] }) {
  // An exported page has a preset's rows for its own view only.
  const kept = run.source.live ? params.value : {};
  const to = (state: Params) => toHash({ ...kept, filter: "", sort: "", order: "", folds: "", as: "", ...state });
  const isCalls = param("as") === "calls";
  return (
    <div class="tabs" role="group" aria-label="Tables">
      {tool.tabs.map(({ table, caption }) => (
        <a
          key={table}
          href={to({ page: table })}
          title={tableNamed(run, table)?.about}
          aria-current={table === tab.table && !isCalls ? "page" : undefined}
        >
          {caption}
        </a>
      ))}
      {filled?.includes("tfprof-code") && (
        <a href={to({ page: "tfprof-code", as: "calls" })} aria-current={isCalls ? "page" : undefined}>
          Call graph
        </a>
      )}
      {filled?.includes("tfprof-scope") && steps.length > 0 && <a href={timelineLink(steps)}>Timeline</a>}
    </div>
  );
}

function Base({ runs }: Pick<ToolProps, "runs">) {
  const names = runs.map(({ name }) => name);
  const [folder, base] = [commonFolder(names), baseInUrl()];
  const others = names.filter((name) => name !== param("run"));
  if (others.length === 0) return null;
  const options = others.map((name): [string, string] => [name, name.slice(folder.length)]);
  return (
    <span class="option base">
      <span class="muted">Compare with</span>
      <Picker label="Base" name="base" value={base} options={[["", "Nothing"], ...options]} clears={{ sort: "" }} />
      {base && (
        <a class="button" href={link({ page: "compare", base })}>
          Verdict
        </a>
      )}
    </span>
  );
}

export function TfprofPage(props: ToolProps) {
  const { run, runs, tool, tab, filled } = props;
  const table = tableNamed(run, tab.table)!;
  const steps = useRows(run, "steps", WHOLE_RUN, {}).data?.rows ?? [];
  const [isContext, hasRows] = [filled?.includes("tfprof-scope") ?? true, param("as") !== "calls"];
  const settings = settingsInUrl(shapingOptions(table));
  return (
    <div class="tool tfprof">
      <div class="heading">
        <h1>{tool.caption}</h1>
        <Views {...props} steps={steps} />
        {run.source.live && isContext && hasRows && <Base runs={runs} />}
      </div>
      <div class="beside">
        {isContext && <OptionsPanel run={run} table={table} steps={steps.map(numberOf)} hasRows={hasRows} />}
        {filled?.includes(table.name) === false ? (
          <Empty title="No data" advice={table.when_empty} />
        ) : hasRows ? (
          <TableSection key={table.name} run={run} table={table} tab={{ ...tab, body: ViewRows }} settings={settings} />
        ) : (
          <CallGraphView run={run} measures={NUMBERS} query={{ settings }} />
        )}
      </div>
    </div>
  );
}
