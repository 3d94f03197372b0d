// One allocator's use over time, and what it held at its peak.
import type { ComponentChildren } from "preact";
import { topBars } from "../charts/Bars";
import { RowsCard } from "../charts/Card";
import { RowFigures } from "../charts/Figures";
import { CHART_POINTS, Lines } from "../charts/Lines";
import { COLOUR, type Part, part } from "../charts/parts";
import { factsOf } from "../charts/Tip";
import { amountIn, distinct, greatest, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import type { Unit } from "../data/types";
import { moment, shortPath } from "../lib/format";
import { timeLink } from "../state/links";
import { param } from "../state/location";
import { narrowTime } from "../state/selection";
import { type Rows, useRows } from "../table/useRows";
import { chooseRank } from "./steps";

const USE = [part("used_bytes", "In use"), part("reserved_bytes", "Reserved", COLOUR.green)];
const FRAGMENTATION = [part("fragmentation_fraction", "Fragmentation", COLOUR.vermilion)];

function AllocatorCharts({ run, allocator, aside }: { run: Run; allocator: Row; aside: ComponentChildren }) {
  const [rank, name] = [textIn(allocator, "rank"), textIn(allocator, "allocator")];
  const changes = useRows(run, "memory-timeline", { ranks: rank, settings: { allocator: name, points: CHART_POINTS } });
  const live = useRows(run, "memory-peak", { ranks: rank, settings: { allocator: name } });
  const own = ({ rows }: Rows) => rows.filter((row) => row.allocator === name && textIn(row, "rank") === rank);
  const lines = (data: Rows, parts: Part[], unit: Unit) =>
    own(data).some(parts[0]!.of) && (
      <Lines
        rows={own(data)}
        along={{ column: "time_us", unit: "us" }}
        parts={parts}
        unit={unit}
        describe={(row) => ({
          heading: moment(amountIn(row, "time_us"), 1),
          facts: factsOf(data, row, ["used_bytes", "reserved_bytes", "fragmentation_fraction", "change_bytes", "op"]),
        })}
        href={(row) => timeLink(row, "time_us")}
        onRange={run.source.live ? narrowTime : undefined}
      />
    );
  return (
    <>
      <RowsCard title={`Use of ${name} over time`} size="full" aside={aside} load={changes} whole>
        {(data) => lines(data, USE, "bytes")}
      </RowsCard>
      <RowsCard title="Largest at the peak" load={live}>
        {(data) =>
          topBars(data, own(data), {
            run,
            parts: [part("size_bytes", "Size")],
            unit: "bytes",
            label: (row) =>
              [shortPath(textIn(row, "op")), textIn(row, "shape")].filter(Boolean).join(" ") || "No op recorded",
          })
        }
      </RowsCard>
      <RowsCard title="Fragmentation over time" load={changes}>
        {(data) => lines(data, FRAGMENTATION, "fraction")}
      </RowsCard>
    </>
  );
}

export function MemoryProfileCharts({ run }: { run: Run }) {
  const { data } = useRows(run, "allocators");
  const wanted = param("set.allocator");
  const named = data?.rows.filter((row) => !wanted || row.allocator === wanted) ?? [];
  const { rank, picker } = chooseRank(distinct(named, "rank"));
  const rows = named.filter((row) => textIn(row, "rank") === rank);
  const allocator = greatest(rows, (row) => amountIn(row, "peak_bytes"));
  if (!allocator) return null;
  return (
    <>
      <RowFigures
        data={data}
        row={allocator}
        figures={[
          ["peak_bytes", "Peak", { href: timeLink(allocator, "peak_at_us") }],
          ["reserved_at_peak_bytes", "Reserved", { remark: "At the peak" }],
          ["capacity_bytes", "Capacity"],
          ["fragmentation_fraction", "Fragmentation", { remark: "At the peak" }],
          ["allocations", "Allocations"],
          ["frees", "Frees"],
        ]}
      />
      <AllocatorCharts run={run} allocator={allocator} aside={picker} />
    </>
  );
}
