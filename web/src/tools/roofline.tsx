// Flop rate against arithmetic intensity, on log scales, under the roofs that the devices' peaks set.
import { topBars } from "../charts/Bars";
import { Legend, RowsCard } from "../charts/Card";
import { COLOUR, part } from "../charts/parts";
import { type Area, type Axis, Plot } from "../charts/Plot";
import { sharesByKey, Split } from "../charts/Split";
import { factsOf, tip } from "../charts/Tip";
import { amountIn, distinct, groupBy, type Row, shortName, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { count, formatValue } from "../lib/format";
import { graphLink, rowLink } from "../state/links";
import { type Rows, useRows } from "../table/useRows";

const MOST_POINTS = 2000;
const LABEL_HEIGHT = 12;
const FACTS = [
  "category",
  "count",
  "total_us",
  "flops_per_s",
  "bytes_per_s",
  "intensity",
  "precision",
  "bound_by",
  "efficiency_fraction",
  "estimated",
  "source",
];

interface Roof {
  label: string;
  rate: number;
  bandwidth?: number;
}

/** A roof for each different peak, highest first: those of the points' precisions or, if none is, all. */
function roofsOf(peaks: Row[], points: Row[]): Roof[] {
  const known = peaks.filter((peak) => amountIn(peak, "flops_per_s") > 0);
  const precisions = distinct(points, "precision");
  const used = known.filter((peak) => precisions.includes(textIn(peak, "precision")));
  const models = distinct(known, "model").length;
  return [...groupBy(used.length ? used : known, (peak) => `${peak.model} ${peak.flops_per_s}`).values()]
    .map((group) => {
      const rate = amountIn(group[0], "flops_per_s");
      const names = [
        models > 1 && textIn(group[0], "model"),
        distinct(group, "precision").join(", "),
        formatValue(rate, "flops/s"),
      ];
      return {
        label: names.filter(Boolean).join(" "),
        rate,
        bandwidth: amountIn(group[0], "bytes_per_s") || undefined,
      };
    })
    .sort((a, b) => b.rate - a.rate);
}

/** From a power of ten, so that there is a tick, to somewhat beyond the values. */
const logDomain = (values: number[]): Axis["domain"] => [
  10 ** Math.floor(Math.log10(Math.min(...values) / 1.5)),
  Math.max(...values) * 2.5,
];

function Roofs({ roofs, area: { x, y, width } }: { roofs: Roof[]; area: Area }) {
  const [left, bottom] = [x.domain()[0]!, y.domain()[0]!];
  let labelled = -Infinity;
  return (
    <g aria-label="Roofs" role="group">
      {roofs.map(({ label, rate, bandwidth }, i) => {
        // The slope starts where it enters the plot, at the left or from below.
        const start = bandwidth ? Math.max(left, bottom / bandwidth) : left;
        const slope = bandwidth
          ? `M${x(start)} ${y(start * bandwidth)}L${x(rate / bandwidth)} ${y(rate)}`
          : `M0 ${y(rate)}`;
        labelled = Math.max(labelled + LABEL_HEIGHT, y(rate) - 4);
        const first = roofs.findIndex((roof) => roof.bandwidth === bandwidth) === i;
        const middle = bandwidth && Math.sqrt((start * rate) / bandwidth);
        return (
          <g key={label}>
            <path class="roof" d={`${slope}H${width}`} />
            <text class="callout" x={width - 4} y={labelled} text-anchor="end">
              {label}
            </text>
            {first && middle && (
              <text class="callout" x={x(middle) - 8} y={y(middle * bandwidth) - 6} text-anchor="end">
                {formatValue(bandwidth, "bytes/s")}
              </text>
            )}
          </g>
        );
      })}
    </g>
  );
}

function Chart({ run, data, peaks }: { run: Run; data: Rows; peaks: Row[] }) {
  const placed = data.rows.filter((row) => amountIn(row, "intensity") > 0 && amountIn(row, "flops_per_s") > 0);
  const points = placed.sort((a, b) => amountIn(b, "total_us") - amountIn(a, "total_us")).slice(0, MOST_POINTS);
  if (points.length === 0) return <p class="remark">No row has both flops and bytes.</p>;
  const roofs = roofsOf(peaks, points);
  const ridges = roofs.flatMap(({ rate, bandwidth }) => (bandwidth ? [rate / bandwidth] : []));
  const across = logDomain([...points.map((row) => amountIn(row, "intensity")), ...ridges]);
  // Room for the roofs' labels, to the right of every point.
  if (roofs.length) across[1] *= (across[1] / across[0]) ** 0.2;
  const up = logDomain([...points.map((row) => amountIn(row, "flops_per_s")), ...roofs.map(({ rate }) => rate)]);
  const categoryOf = (row: Row) => textIn(row, "category") || "All";
  const categories = sharesByKey(points, categoryOf, "total_us");
  const longest = amountIn(points[0], "total_us") || 1;
  const left = data.rows.length - points.length;
  return (
    <>
      <Plot
        x={{ domain: across, unit: "real", log: true, title: "Flops a byte" }}
        y={{ domain: up, unit: "flops/s", log: true }}
        height={400}
      >
        {(area) => (
          <>
            <Roofs roofs={roofs} area={area} />
            {/* The largest come first, so that none hides a smaller one. */}
            {points.map((row, i) => {
              const heading = shortName(data.page, textIn(row, "name"));
              const href = graphLink(row, run.source.live) ?? rowLink(data.table, row, run.source.live);
              return (
                <a
                  key={i}
                  href={href}
                  tabindex={i < 10 ? 0 : -1}
                  aria-label={heading}
                  {...tip(() => ({ heading, facts: factsOf(data, row, FACTS) }))}
                >
                  <circle
                    class="point"
                    cx={area.x(amountIn(row, "intensity"))}
                    cy={area.y(amountIn(row, "flops_per_s"))}
                    r={3 + 9 * Math.sqrt(amountIn(row, "total_us") / longest)}
                    fill={categories.find(({ label }) => label === categoryOf(row))?.colour ?? COLOUR.grey}
                  />
                </a>
              );
            })}
          </>
        )}
      </Plot>
      {categories.length > 1 && <Legend entries={categories} />}
      <p class="remark">
        Larger points took longer.
        {left > 0 &&
          ` Not drawn: ${count(left)} without flops or bytes${placed.length > MOST_POINTS ? ", or among the shortest" : ""}.`}
        {roofs.length === 0 && " No peak is known for this device, so there is no roof."}
      </p>
    </>
  );
}

export function RooflineCharts({ run }: { run: Run }) {
  const points = useRows(run, "roofline");
  const peaks = useRows(run, "peaks").data?.rows ?? [];
  return (
    <>
      <RowsCard title="Rate against intensity" size="wide" load={points} whole>
        {(data) => <Chart run={run} data={data} peaks={peaks} />}
      </RowsCard>
      <div class="card-column">
        <RowsCard title="Time by what bounds it" load={points} whole>
          {({ rows }) =>
            rows.some((row) => row.bound_by) && (
              <Split shares={sharesByKey(rows, (row) => textIn(row, "bound_by") || "unknown", "total_us")} unit="us" />
            )
          }
        </RowsCard>
        <RowsCard title="Most time wasted" load={points}>
          {(data) => topBars(data, data.rows, { run, parts: [part("wasted_us", "Wasted", COLOUR.vermilion)] })}
        </RowsCard>
      </div>
    </>
  );
}
