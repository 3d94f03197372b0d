// The scope tree: a picture of its shares, above its rows.
import { useMemo } from "preact/hooks";
import { MeasureChoice } from "../calls/MeasureChoice";
import { Card } from "../charts/Card";
import { amountIn, numberIn, shortName, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { FlameGraph } from "../flame/FlameGraph";
import { formatValue, percent } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { param, push } from "../state/location";
import { type Rows, tableNamed, useRows } from "../table/useRows";
import { Choice } from "../widgets/Choice";
import { Narrowing } from "../widgets/Narrowing";
import { Empty, Failure, Loading } from "../widgets/Status";
import { TableSection, type ToolProps } from "./ToolPage";

const CAPTIONS: Record<string, string> = { model: "Model", code: "Code", ranges: "Ranges" };
/** The colours of the rows that stand for work, or for nothing. Scopes are coloured by their depth. */
const HUES = new Map(["op", "kernel", "copy", "fill", "function"].map((kind) => [kind, 3])).set("rest", 10);
const SCOPE_HUES = [0, 6, 2, 4, 7, 1];

function Shares({ data: { table, page, rows } }: { data: Rows }) {
  const total = table.columns.find(({ name }) => name.startsWith("total_") && numberIn(rows[0], name) !== undefined)!;
  const nodes = useMemo(() => {
    const below = rows.map((row) => ({
      name: shortName(page, textIn(row, "name")),
      depth: amountIn(row, "depth") + 1,
      total_us: amountIn(row, total.name),
      hue: HUES.get(textIn(row, "kind")) ?? SCOPE_HUES[amountIn(row, "depth") % SCOPE_HUES.length],
    }));
    // An export may hold only the first rows, so the whole is not their sum.
    const whole = below[0]!.total_us / (amountIn(rows[0], "total_fraction") || 1);
    return [{ name: "all", depth: 0, total_us: whole, hue: 10 }, ...below];
  }, [rows]);
  return (
    <FlameGraph
      nodes={nodes}
      colour={({ hue }) => `var(--hue-${hue})`}
      describe={({ total_us: amount }) =>
        `${formatValue(amount, total.unit)}, ${percent(amount / nodes[0]!.total_us)} of all`
      }
    />
  );
}

function Chart({ run, settings }: { run: Run; settings: Record<string, string> }) {
  const { data, loading } = useRows(run, "scopes", {}, settings);
  if (!data?.rows.length) return null;
  return (
    <div class="cards scopes">
      <Card title="Shares" size="full" busy={loading}>
        <Shares data={data} />
      </Card>
    </div>
  );
}

export function ScopePage({ run, tool, tab }: ToolProps) {
  const table = tableNamed(run, tab.table)!;
  const { data, error } = useLoad((signal) => run.source.stacks(signal));
  if (error) return <Failure error={error} />;
  if (!data) return <Loading />;
  const chosen = data.hierarchies.find(({ name }) => name === param("set.of")) ?? data.hierarchies[0];
  const by = chosen?.measures.find((name) => name === param("set.by")) ?? chosen?.measures[0];
  if (!chosen || !by) return <Empty title="No scopes" advice={table.when_empty} />;
  const settings = { of: chosen.name, by };
  return (
    <div class="tool">
      <div class="heading">
        <h1>{tool.caption}</h1>
      </div>
      <div class="toolbar">
        <div class="options">
          <Choice
            label="Scopes"
            options={Object.fromEntries(data.hierarchies.map(({ name }) => [name, CAPTIONS[name] ?? name]))}
            value={chosen.name}
            onChange={(of) => push({ "set.of": of, focus: "" })}
          />
          <MeasureChoice measures={chosen.measures} value={by} />
        </div>
        {run.source.live && <Narrowing />}
      </div>
      <Chart run={run} settings={settings} />
      <TableSection run={run} table={table} tab={tab} settings={settings} />
    </div>
  );
}
