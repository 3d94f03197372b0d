import { Bars, TopCard } from "../charts/Bars";
import { RowsCard } from "../charts/Card";
import { COLOUR, part, rest } from "../charts/parts";
import { factsOf } from "../charts/Tip";
import { amountIn, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { formatValue } from "../lib/format";
import { useRows } from "../table/useRows";
import { onRank } from "./names";

const POWER = [part("mean_watts", "Mean"), rest("max_watts", ["mean_watts"], "Up to the maximum", COLOUR.sky)];
const WINDOWS = [
  "max_watts",
  "peak_100us_watts",
  "peak_1ms_watts",
  "peak_10ms_watts",
  "peak_1s_watts",
  "mean_watts",
  "energy_joules",
];

const onDevice = (run: Run, column: string) => (row: Row) =>
  onRank(run, row, textIn(row, "device"), "core" in row && `core ${row.core}`, textIn(row, column));

export function PowerCharts({ run }: { run: Run }) {
  const watts = (row: Row, column: string) => formatValue(amountIn(row, column), "watts");
  return (
    <>
      <RowsCard title="Power of each component" load={useRows(run, "power")} whole>
        {(data) => (
          <Bars
            rows={data.rows}
            parts={POWER}
            unit="watts"
            label={onDevice(run, "component")}
            facts={(row) => factsOf(data, row, WINDOWS)}
            figure={(row) => `${watts(row, "mean_watts")}, at most ${watts(row, "max_watts")}`}
          />
        )}
      </RowsCard>
      <TopCard
        title="Ops that take most energy"
        run={run}
        table="op-energy"
        sort="energy_joules"
        unit="joules"
        parts={[part("energy_joules", "Energy", COLOUR.green)]}
      />
    </>
  );
}

export function CounterCharts({ run }: { run: Run }) {
  return (
    <RowsCard title="Utilisation of each unit" load={useRows(run, "unit-utilization")} whole>
      {(data) => (
        <Bars
          rows={data.rows}
          parts={[part("utilization_fraction", "Utilisation")]}
          unit="fraction"
          label={onDevice(run, "unit")}
          facts={(row) => factsOf(data, row)}
        />
      )}
    </RowsCard>
  );
}
