// Collectives: how much of their time is waiting, and for whom.
import { Bars, TopCard } from "../charts/Bars";
import { RowsCard } from "../charts/Card";
import { COLOUR, type Part, part, rest } from "../charts/parts";
import { factsOf } from "../charts/Tip";
import { amountIn, greatest, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { formatValue } from "../lib/format";
import { link } from "../state/location";
import { type Rows, useRows } from "../table/useRows";

const unsplit = rest("total_us", ["transfer_us", "wait_us"], "Not matched with other ranks");
const PARTS: Part[] = [
  part("transfer_us", "Transfer", COLOUR.orange),
  part("wait_us", "Waiting for others", COLOUR.sky),
  // Rounding leaves a trace of a rest even where all calls are matched.
  { ...unsplit, of: (row) => (unsplit.of(row)! > 1e-4 * amountIn(row, "total_us") ? unsplit.of(row) : undefined) },
];

/** All on the scale of the time in collectives, so that a slight lateness looks slight. */
function RankBars({ data, parts }: { data: Rows; parts: Part[] }) {
  return (
    <Bars
      rows={data.rows}
      parts={parts}
      full={amountIn(
        greatest(data.rows, (row) => amountIn(row, "total_us")),
        "total_us",
      )}
      unit="us"
      label={(row) => `Rank ${textIn(row, "rank")}${row.straggler ? ", the straggler" : ""}`}
      marked={(row) => row.straggler === true}
      href={(row) => link({ page: "timeline", rank: textIn(row, "rank") })}
      facts={(row) => factsOf(data, row)}
    />
  );
}

const collectiveName = (row: Row) =>
  [textIn(row, "name"), formatValue(row.size_bytes ?? null, "bytes"), row.rank === null ? "" : `rank ${row.rank}`]
    .filter(Boolean)
    .join(" · ");

export function RankCharts({ run }: { run: Run }) {
  const waits = useRows(run, "rank-waits");
  const calm = waits.data?.rows.every((row) => !row.straggler) && <span class="remark">No straggler was found</span>;
  return (
    <>
      <RowsCard title="Time in collectives" size="wide" load={waits} whole>
        {(data) => <RankBars data={data} parts={PARTS} />}
      </RowsCard>
      <RowsCard title="Keeping the others waiting" aside={calm} load={waits} whole>
        {(data) =>
          data.rows.some((row) => row.late_us) && (
            <RankBars data={data} parts={[part("late_us", "Late", COLOUR.vermilion)]} />
          )
        }
      </RowsCard>
      <TopCard
        title="The longest collectives"
        size="full"
        run={run}
        table="collectives"
        sort="total_us"
        parts={PARTS}
        label={collectiveName}
      />
    </>
  );
}
