// A call graph with its controls, for the page of its own and for TFProf's views.
import type { ComponentChildren } from "preact";
import type { Run, TableQuery } from "../data/source";
import { useKeys } from "../lib/useKeys";
import { useLoad } from "../lib/useLoad";
import { param, push } from "../state/location";
import { settingsInUrl } from "../table/query";
import { checkNumber, Field } from "../widgets/Field";
import { Empty, Failure, Loading, Prose } from "../widgets/Status";
import { Switch } from "../widgets/Switch";
import { CallCanvas } from "./CallCanvas";
import { CallPanel, select } from "./CallPanel";
import { keyOf } from "./functions";
import { MeasureChoice } from "./MeasureChoice";
import "./calls.css";

/** A layout of more would hold the page up for minutes. */
const MOST_NODES = 400;
const PATTERNS = {
  focus: ["Focus", "Keeps the stacks with a function whose name or file has this pattern"],
  ignore: ["Ignore", "Drops the stacks with such a function"],
  hide: ["Hide", "Drops such functions, and charges their callers for them"],
} as const;

const checkNodes = (text: string) =>
  checkNumber(text) || (Number(text) >= 1 && Number(text) <= MOST_NODES ? "" : `Give 1 to ${MOST_NODES}.`);

/** The options of the table `call-graph`, as the URL has them. */
export function callOptionsInUrl(measures: string[]) {
  const by = measures.find((name) => name === param("set.by")) ?? measures[0] ?? "";
  const flags = [param("libraries") ? "" : "fold", param("lines") && "lines"];
  return { set: flags.filter(Boolean).join(","), settings: { by, ...settingsInUrl(Object.keys(PATTERNS)) } };
}

function Controls() {
  const set = Object.keys(PATTERNS).filter((name) => param(`set.${name}`));
  return (
    <>
      <Field name="set.nodes" label="Nodes" example="30" check={checkNodes} />
      {Object.entries(PATTERNS).map(([name, [label, about]]) => (
        <Field key={name} name={`set.${name}`} label={label} about={about} example="pattern" />
      ))}
      {set.length > 0 && (
        <button onClick={() => push(Object.fromEntries(set.map((name) => [`set.${name}`, ""])))}>All stacks</button>
      )}
      <Switch name="libraries" label="Inside libraries" about="Shows a library's calls within itself" />
      <Switch name="lines" label="By line" about="Keeps the lines of a function apart" />
    </>
  );
}

interface Props {
  run: Run;
  measures: string[];
  /** The selection, and any options of the measure's own. */
  query: TableQuery;
  children?: ComponentChildren;
}

export function CallGraphView({ run: { source }, measures, query: given, children }: Props) {
  const { set, settings } = callOptionsInUrl(measures);
  const nodes = param("set.nodes") && `${Math.min(MOST_NODES, Number(param("set.nodes")))}`;
  const query = { ...given, set, settings: { ...given.settings, ...settings, ...(nodes && { nodes }) } };
  const { data: graph, error, loading } = useLoad((signal) => source.callGraph(query, signal), query);
  const selected = graph?.nodes.find((node) => keyOf(node) === param("pick"));
  useKeys({ Escape: () => select() });
  return (
    <div class="stack calls">
      <div class="toolbar">
        <MeasureChoice measures={measures} value={settings.by} />
        {source.live ? (
          <Controls />
        ) : (
          <p class="muted">
            <Prose text="Narrowing, more nodes and patterns need `steplens view`." />
          </p>
        )}
      </div>
      {children}
      <div class={loading && graph ? "graph graph-main stale" : "graph graph-main"} aria-busy={loading}>
        {error && <Failure error={error} />}
        {!error && !graph && <Loading />}
        {graph?.nodes.length === 0 && (
          <Empty
            title={graph.whole ? "No stack is left" : "Nothing of this was recorded here"}
            advice={graph.whole ? "Change the patterns above" : "Choose another measure, or a wider selection"}
          />
        )}
        {!!graph?.nodes.length && (
          <>
            <CallCanvas graph={graph} selected={selected} onSelect={select} />
            <CallPanel graph={graph} selected={selected} live={source.live} />
          </>
        )}
      </div>
    </div>
  );
}
