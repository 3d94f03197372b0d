// The memory of one process over time: at first of the one that had most.
import { useMemo } from "preact/hooks";
import { Bars } from "../charts/Bars";
import { Card, type CardProps, RowsCard } from "../charts/Card";
import { CHART_POINTS, Lines } from "../charts/Lines";
import { COLOUR, part } from "../charts/parts";
import { factsOf } from "../charts/Tip";
import { amountIn, distinct, groupBy, numberIn, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { moment } from "../lib/format";
import { timeLink } from "../state/links";
import { param, params, toHash } from "../state/location";
import { narrowTime } from "../state/selection";
import { type Rows, useRows } from "../table/useRows";
import { Picker } from "../widgets/Picker";
import { carriedForward, processKey, processName } from "./processes";

const PARTS = [part("resident_bytes", "Resident"), part("live_bytes", "Allocated and not freed", COLOUR.green)];

/** Each process with its points, the largest first. */
function processesOf(points: Row[]) {
  const hasRanks = distinct(points, "rank").length > 1;
  const size = (row: Row) => numberIn(row, "resident_bytes") ?? amountIn(row, "live_bytes");
  const processes = [...groupBy(points, processKey)].map(([key, changes]) => {
    const rows = carriedForward(changes, ["resident_bytes", "live_bytes"]);
    const peak = rows.reduce((most, row) => Math.max(most, size(row)), 0);
    return { key, rows, peak, name: processName(rows[0]!, hasRanks) };
  });
  return processes.sort((a, b) => b.peak - a.peak);
}

interface Props extends Pick<CardProps, "size"> {
  run: Run;
  /** Whether this is a page of its own, where a drag narrows the time and the processes are compared. */
  main?: boolean;
}

export function Footprint({ run, size, main }: Props) {
  const load = useRows(run, "footprint", { settings: { points: CHART_POINTS } });
  const processes = useMemo(() => processesOf(load.data?.rows ?? []), [load.data]);
  const shown = processes.find(({ key }) => key === param("process")) ?? processes[0];
  const options = processes.map(({ key, name }): [string, string] => [key, name]);
  const picker = options.length > 1 && <Picker label="Process" name="process" value={shown!.key} options={options} />;
  const chart = (data: Rows) => (
    <Lines
      rows={shown!.rows}
      along={{ column: "time_us", unit: "us" }}
      parts={PARTS}
      unit="bytes"
      describe={(row) => ({
        heading: moment(amountIn(row, "time_us"), 1000),
        facts: factsOf(data, row, ["resident_bytes", "live_bytes"]),
      })}
      href={(row) => timeLink(row, "time_us")}
      onRange={main && run.source.live ? narrowTime : undefined}
    />
  );
  return (
    <>
      <RowsCard title="Footprint" size={size} aside={picker} load={load} whole>
        {chart}
      </RowsCard>
      {main && processes.length > 1 && (
        <Card title="Peak by process">
          <Bars
            rows={processes.map(({ key, name, peak }) => ({ key, name, peak }))}
            parts={[part("peak", "Peak")]}
            unit="bytes"
            label={(row) => textIn(row, "name")}
            href={(row) => toHash({ ...params.value, process: textIn(row, "key") })}
            marked={(row) => row.key === shown!.key}
          />
        </Card>
      )}
    </>
  );
}
