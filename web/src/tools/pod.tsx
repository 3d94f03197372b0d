// One step over all cores and hosts, and the collectives between slices.
import { Bars, TopCard } from "../charts/Bars";
import { Card, RowsCard } from "../charts/Card";
import { Columns } from "../charts/Columns";
import { COLOUR, part, partsIn } from "../charts/parts";
import { amountIn, groupBy, type Row, sumOf, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { formatValue } from "../lib/format";
import { timeLink } from "../state/links";
import { param, params, toHash } from "../state/location";
import { useRows } from "../table/useRows";
import { Picker } from "../widgets/Picker";
import { Topology } from "./Topology";

/** These add up to a core's step. */
const PARTS = [
  ["compute_us", "Compute", COLOUR.blue],
  ["comm_us", "Communication", COLOUR.orange],
  ["infeed_us", "Infeed", COLOUR.green],
  ["outfeed_us", "Outfeed", COLOUR.sky],
  ["copy_us", "Copy", COLOUR.pink],
  ["input_us", "Input", COLOUR.vermilion],
  ["idle_us", "Idle", COLOUR.grey],
] as const;
const CORE = PARTS.map(([column, label, colour]) => part(column, label, colour));

const hostOf = (row: Row) => textIn(row, "host") || `Rank ${textIn(row, "rank")}`;
const coreName = (row: Row) => `${hostOf(row)} · ${textIn(row, "device") || "host"}`;
/** The cores of a host share one duration, so the least idle of them is the one that sets it. */
const slowest = (rows: Row[]) =>
  rows.toSorted(
    (a, b) =>
      amountIn(b, "duration_us") - amountIn(a, "duration_us") || amountIn(a, "idle_us") - amountIn(b, "idle_us"),
  )[0]!;

/** A SparseCore does other work than the cores beside it, so it stays out of their mean. */
function meanByHost(cores: Row[]): Row[] {
  return [
    ...groupBy(
      cores.filter((row) => !textIn(row, "device").includes("SparseCore")),
      hostOf,
    ),
  ].map(([host, rows]) => ({
    host,
    ...Object.fromEntries(PARTS.map(([column]) => [column, sumOf(rows, column) / rows.length])),
  }));
}

/** Hosts may start recording at different steps. Where theirs could be aligned, only the common ones are compared. */
function alignedSteps(rows: Row[]): Row[] {
  const common = rows.filter((row) => typeof row.aligned_step === "number");
  return common.length ? common.map((row) => ({ ...row, step: row.aligned_step })) : rows;
}

export function PodCharts({ run }: { run: Run }) {
  const all = useRows(run, "cores");
  const steps = groupBy(alignedSteps(all.data?.rows ?? []), (row) => textIn(row, "step"));
  const worst = [...steps.values()].map(slowest).sort((a, b) => amountIn(a, "step") - amountIn(b, "step"));
  const step = steps.has(param("step")) ? param("step") : textIn(slowest(worst), "step");
  const cores = steps.get(step);
  const hosts = meanByHost(cores ?? []);
  const picker = (
    <Picker label="Step" name="step" value={step} options={worst.map(({ step }) => [`${step}`, `Step ${step}`])} />
  );
  const choose = (row: Row) => toHash({ ...params.value, step: textIn(row, "step") });
  return (
    <>
      <RowsCard title="The slowest core of each step" size="full" aside={step && picker} load={all} whole>
        {() => step && <Columns rows={worst} parts={CORE} each="step" chosen={step} href={choose} />}
      </RowsCard>
      {cores && (
        <>
          <Card title={step ? `Each core in step ${step}` : "Each core"} size="wide">
            <Bars rows={cores} parts={CORE} unit="us" label={coreName} href={timeLink} />
          </Card>
          <div class="card-column">
            {hosts.length > 1 && (
              <Card title="The mean core of each host">
                <Bars rows={hosts} parts={CORE} unit="us" label={hostOf} />
              </Card>
            )}
            <Topology cores={cores} parts={partsIn(cores, CORE)} hostOf={hostOf} />
          </div>
        </>
      )}
    </>
  );
}

export function DcnCharts({ run }: { run: Run }) {
  const rate = (row: Row, column: string) => formatValue(row[column] ?? null, "bytes/s") || "unknown";
  return (
    <>
      <TopCard
        title="Stall and slack"
        run={run}
        table="dcn-collectives"
        sort="stall_us"
        parts={[part("stall_us", "Stall", COLOUR.vermilion), part("slack_us", "Slack", COLOUR.sky)]}
      />
      <TopCard
        title="Bandwidth that would hide the transfer"
        run={run}
        table="dcn-collectives"
        sort="required_bytes_per_s"
        unit="bytes/s"
        parts={[part("required_bytes_per_s", "Required", COLOUR.orange)]}
        figure={(row) => `${rate(row, "required_bytes_per_s")}, got ${rate(row, "actual_bytes_per_s")}`}
      />
    </>
  );
}
