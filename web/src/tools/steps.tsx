// The split of each step, on the overview and above the tables of steps and of input.
import { Card, RowsCard } from "../charts/Card";
import { Columns } from "../charts/Columns";
import { COLOUR, type Part, part } from "../charts/parts";
import { distinct, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import type { Breakdown } from "../data/types";
import { HeatMap } from "../heat/HeatMap";
import { param } from "../state/location";
import { useRows } from "../table/useRows";
import { Picker } from "../widgets/Picker";

/** The four parts that add up to a step. */
export function stepParts(breakdown: Breakdown | null) {
  return [
    { column: "compute_us", label: "Compute", colour: COLOUR.blue },
    { column: "comm_exposed_us", label: "Communication", colour: COLOUR.orange },
    { column: "copy_exposed_us", label: "Copy", colour: COLOUR.pink },
    { column: "idle_us", label: breakdown?.measured_on === "host" ? "Outside ops" : "Idle", colour: COLOUR.grey },
  ] as const;
}

/** The one rank that a chart shows, and the list that chooses it if there are several. */
export function chooseRank(ranks: string[]) {
  const rank = ranks.find((rank) => rank === param("rank")) ?? ranks[0];
  const options = ranks.map((rank): [string, string] => [rank, `Rank ${rank}`]);
  return { rank, picker: ranks.length > 1 && <Picker label="Rank" name="rank" value={rank} options={options} /> };
}

/** Colours that no part of a step has. */
const KIND_COLOURS = [COLOUR.green, COLOUR.vermilion, COLOUR.sky, COLOUR.yellow, COLOUR.slate];

/** The kinds among the steps, the steps of the chosen kind, and the list that chooses it if there are several. */
function chooseKind(steps: Row[]) {
  const names = distinct(steps, "kind").filter(Boolean).sort();
  const kinds = names.map((label, i) => ({ label, colour: KIND_COLOURS[i % KIND_COLOURS.length]! }));
  const kind = names.find((name) => name === param("kind")) ?? "";
  const options = ["", ...names].map((name): [string, string] => [name, name || "All kinds"]);
  return {
    kinds,
    shown: kind ? steps.filter((row) => row.kind === kind) : steps,
    kindPicker: names.length > 1 && <Picker label="Kind of step" name="kind" value={kind} options={options} />,
  };
}

export function StepCard({ run, table, title, parts }: { run: Run; table: string; title: string; parts: Part[] }) {
  // Of a whole job only one rank is fetched. Which ranks a selection holds, its rows tell.
  const ofAll = chooseRank(run.report.ranks.map(String));
  const steps = useRows(run, table, { ranks: param("ranks") || ofAll.rank });
  const { rank, picker } = param("ranks") ? chooseRank(distinct(steps.data?.rows ?? [], "rank")) : ofAll;
  const rows = steps.data?.rows.filter((row) => textIn(row, "rank") === rank);
  if (rows?.length === 0 && picker && !steps.loading) {
    return (
      <Card title={title} size="wide" aside={picker}>
        <p class="status muted">This rank has no steps.</p>
      </Card>
    );
  }
  const { kinds, shown, kindPicker } = chooseKind(rows?.length ? rows : (steps.data?.rows ?? []));
  const pickers = (
    <span class="option">
      {kindPicker}
      {picker}
    </span>
  );
  return (
    <RowsCard title={title} size="wide" aside={pickers} load={steps} whole>
      {() => (
        <>
          <Columns rows={shown} parts={parts} each="step" kinds={kinds} />
          {shown.some((row) => row.inferred) && <p class="remark">These steps are inferred from what repeats.</p>}
        </>
      )}
    </RowsCard>
  );
}

/** The heat map is there from `leastRanks` on. */
export function StepCharts({ run, leastRanks = 2 }: { run: Run; leastRanks?: number }) {
  const parts = stepParts(run.report.breakdown).map(({ column, label, colour }) => part(column, label, colour));
  return (
    <>
      <StepCard run={run} table="steps" title="Each step" parts={parts} />
      {run.report.ranks.length >= leastRanks && <HeatMap run={run} />}
    </>
  );
}
