// The split of each step, on the overview and above the table of steps.
import { RowsCard } from "../charts/Card";
import { Columns } from "../charts/Columns";
import { COLOUR, part } from "../charts/parts";
import { distinct, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import type { Breakdown } from "../data/types";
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

/** The rows of the one rank that a chart shows, and the list that chooses it if there are several. */
export function oneRank(all: Row[] = []) {
  const ranks = distinct(all, "rank");
  const rank = ranks.find((rank) => rank === param("rank")) ?? ranks[0];
  const picker = ranks.length > 1 && (
    <Picker label="Rank" name="rank" value={rank} options={ranks.map((rank) => [rank, `Rank ${rank}`])} />
  );
  return { rows: all.filter((row) => textIn(row, "rank") === rank), picker };
}

export function StepCharts({ run }: { run: Run }) {
  const steps = useRows(run, "steps");
  const { rows, picker } = oneRank(steps.data?.rows);
  const parts = stepParts(run.report.breakdown).map(({ column, label, colour }) => part(column, label, colour));
  return (
    <RowsCard title="Each step" size="wide" aside={picker} load={steps} whole>
      {() => <Columns rows={rows} parts={parts} each="step" />}
    </RowsCard>
  );
}
