import { Card } from "../charts/Card";
import { Split } from "../charts/Split";
import type { Breakdown } from "../data/types";
import { percent } from "../lib/format";
import { link } from "../state/location";
import { stepParts } from "../tools/steps";

/** Less would read as 0.0%. */
const LEAST_SHARE = 0.0005;

export function BreakdownCard({ breakdown }: { breakdown: Breakdown }) {
  const { wall_us: wall, over, measured_on: place, comm_overlapped_us: overlapped } = breakdown;
  const rows = (sort: string) => {
    if (over === "steps") return link({ page: "steps", sort, order: "desc" });
    return place === "device" ? link({ page: "devices", sort, order: "desc" }) : link({ page: "ops" });
  };
  const shares = stepParts(breakdown).map(({ column, ...part }) => ({
    ...part,
    amount: breakdown[column],
    href: rows(column),
  }));
  return (
    <Card title={`${over === "steps" ? "Step time" : "Time"} on the ${place}`}>
      <Split shares={shares} unit="us" />
      {!!overlapped && overlapped / wall >= LEAST_SHARE && (
        <a class="remark" href={rows("comm_overlapped_us")}>
          Another {percent(overlapped / wall)} is communication hidden behind compute.
        </a>
      )}
    </Card>
  );
}
