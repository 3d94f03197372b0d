// What the overview takes from tables beyond the report. They load after it, so that it comes no later.
import { RowsCard } from "../charts/Card";
import { RowFigures } from "../charts/Figures";
import { SplitCard } from "../charts/Split";
import { type Fact, Facts } from "../charts/Tip";
import { distinct, groupBy, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { formatValue } from "../lib/format";
import { link } from "../state/location";
import { type Rows, useRows } from "../table/useRows";

const MOST_FACTS = 6;
const MOST_VALUES = 3;

/** Each name once, with the different values that the ranks give it. */
function environmentOf(rows: Row[]): Fact[] {
  return [...groupBy(rows, (row) => textIn(row, "name"))].slice(0, MOST_FACTS).map(([name, group]) => {
    const values = distinct(group, "value");
    const more = values.length > MOST_VALUES ? ` and ${values.length - MOST_VALUES} more` : "";
    return [name, values.slice(0, MOST_VALUES).join(", ") + more];
  });
}

export function RunCards({ run, figures: data }: { run: Run; figures?: Rows }) {
  const row = data?.rows[0];
  const rate = (column: string, unit: "flops/s" | "bytes/s") => formatValue(row?.[column] ?? null, unit);
  const roofline = link({ page: "roofline" });
  return (
    <div class="cards efficiency">
      <RowFigures
        data={data}
        figures={[
          ["duty_cycle_fraction", "Duty cycle", { href: link({ page: "devices" }), remark: "Of the devices" }],
          row?.flop_utilization_fraction === null
            ? ["flops_per_s", "Flop rate", { href: roofline, remark: "No peak is known" }]
            : [
                "flop_utilization_fraction",
                "Flop utilisation",
                { href: roofline, remark: rate("flops_per_s", "flops/s") },
              ],
          [
            "bandwidth_utilization_fraction",
            "Bandwidth utilisation",
            { href: roofline, remark: rate("bytes_per_s", "bytes/s") },
          ],
          ["input_fraction", "Waiting for input", { href: link({ page: "input-steps" }), remark: "Of the step time" }],
        ]}
      />
      <SplitCard title="Time by precision" load={useRows(run, "precisions")} by="precision" sum="self_us" />
      <RowsCard
        title="Environment"
        aside={<a href={link({ page: "environment" })}>All →</a>}
        load={useRows(run, "environment")}
      >
        {({ rows }) => <Facts facts={environmentOf(rows)} />}
      </RowsCard>
    </div>
  );
}
