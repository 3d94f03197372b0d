import type { Breakdown } from "../data/types";
import { duration, percent } from "../lib/format";
import { link } from "../state/location";
import { partsOf } from "./parts";

export function BreakdownCard({ breakdown }: { breakdown: Breakdown }) {
  const { wall_us: wall, over, measured_on: place, comm_overlapped_us: overlapped } = breakdown;
  const parts = partsOf(breakdown);
  const rows = (sort: string) => {
    if (over === "steps") return link({ page: "steps", sort, order: "desc" });
    return place === "device" ? link({ page: "devices", sort, order: "desc" }) : link({ page: "ops" });
  };
  return (
    <section class="card breakdown">
      <header>
        <h2>
          {over === "steps" ? "Step time" : "Time"} on the {place}
        </h2>
      </header>
      <div class="split" aria-hidden="true">
        {parts.map(({ column, colour }) => (
          <i key={column} style={{ width: percent(breakdown[column] / wall), background: colour }} />
        ))}
      </div>
      {parts.map(({ column, label, colour }) => (
        <a key={column} class="part" href={rows(column)}>
          <i style={{ background: colour }} />
          <span>{label}</span>
          <span class="muted">{duration(breakdown[column])}</span>
          <b>{percent(breakdown[column] / wall)}</b>
        </a>
      ))}
      {!!overlapped && (
        <a class="muted overlap" href={rows("comm_overlapped_us")}>
          Another {percent(overlapped / wall)} is communication hidden behind compute.
        </a>
      )}
    </section>
  );
}
