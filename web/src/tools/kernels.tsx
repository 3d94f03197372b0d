import { TopCard } from "../charts/Bars";
import { COLOUR, part } from "../charts/parts";
import { SplitCard } from "../charts/Split";
import { numberIn, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { formatValue } from "../lib/format";
import { useRows } from "../table/useRows";

const TIME = [part("total_us", "Time")];

export function KernelCharts({ run }: { run: Run }) {
  return (
    <>
      <SplitCard title="Time by class" load={useRows(run, "kernels")} by="class" sum="total_us" />
      <TopCard title="Slowest kernels" size="wide" run={run} table="kernels" sort="total_us" parts={TIME} />
    </>
  );
}

function tensorCoreUse(row: Row): string {
  if (row.tensor_cores === null) return "unknown";
  if (row.tensor_cores) return "Used";
  if (row.tensor_core_eligible === null) return "Not used";
  return row.tensor_core_eligible ? "Eligible, not used" : "Not eligible";
}

function occupancyBand(row: Row): string {
  const occupancy = numberIn(row, "occupancy_fraction");
  if (occupancy === undefined) return "unknown";
  const from = Math.min(3, Math.floor(occupancy * 4)) * 25;
  return `${from} to ${from + 25}%`;
}

export function KernelStatCharts({ run }: { run: Run }) {
  const launches = useRows(run, "kernel-stats");
  return (
    <>
      <TopCard title="Slowest launches" run={run} table="kernel-stats" sort="total_us" parts={TIME} />
      <SplitCard title="Time by Tensor Core use" load={launches} by={tensorCoreUse} sum="total_us" />
      <SplitCard title="Time by occupancy" load={launches} by={occupancyBand} sum="total_us" />
    </>
  );
}

export function CopyCharts({ run }: { run: Run }) {
  return (
    <>
      <SplitCard title="Bytes copied" load={useRows(run, "copies")} by="name" sum="bytes" />
      <TopCard
        title="Slowest copies, and their bandwidth"
        size="wide"
        run={run}
        table="copies"
        sort="total_us"
        parts={[part("total_us", "Time", COLOUR.pink)]}
        label={(row) => [textIn(row, "name"), textIn(row, "op")].filter(Boolean).join(" · ")}
        figure={(row) =>
          [formatValue(row.total_us ?? null, "us"), formatValue(row.bytes_per_s ?? null, "bytes/s")]
            .filter(Boolean)
            .join(" at ")
        }
      />
    </>
  );
}
