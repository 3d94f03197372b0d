// Why the devices are idle, and how far the host runs ahead of them.
import { Bars, topBars, TopCard } from "../charts/Bars";
import { RowsCard } from "../charts/Card";
import { COLOUR, type Part, part } from "../charts/parts";
import { largestFirst, sharesOfParts, Split } from "../charts/Split";
import { amountIn, groupBy, numberIn, type Row, sumOf, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { capital, duration, formatValue, percent } from "../lib/format";
import { sourceLink, timeLink } from "../state/links";
import { params, toHash } from "../state/location";
import { useRows } from "../table/useRows";
import { onRank } from "./names";

const CAUSES = Object.entries({
  input: COLOUR.vermilion,
  compilation: COLOUR.pink,
  "host code": COLOUR.green,
  "launch overhead": COLOUR.sky,
  synchronisation: COLOUR.yellow,
  "another rank": COLOUR.orange,
  unknown: COLOUR.grey,
});

/** For rows that each have one cause, with its time in `column`. */
const byCause = (column: string): Part[] =>
  CAUSES.map(([cause, colour]) => ({
    label: capital(cause),
    colour,
    of: (row) => (row.cause === cause ? numberIn(row, column) : undefined),
  }));

const onDevice = (run: Run, row: Row, what = "") => onRank(run, row, textIn(row, "device"), what);
const callName = (run: Run, row: Row) =>
  onDevice(run, row, textIn(row, "host_call") || textIn(row, "function") || textIn(row, "cause"));

/** A row for each device, with a column for each cause. */
function byDevice(run: Run, rows: Row[]): Row[] {
  return [...groupBy(rows, (row) => onDevice(run, row))].map(([name, causes]) => ({
    ...causes[0],
    ...Object.fromEntries(causes.map((row) => [textIn(row, "cause"), row.idle_us])),
    name,
    idle_us: sumOf(causes, "idle_us"),
    idle_fraction: sumOf(causes, "idle_fraction"),
  }));
}

export function IdleCharts({ run }: { run: Run }) {
  const idle = useRows(run, "idle");
  const parts = byCause("idle_us");
  const gapsOf = (row: Row) =>
    toHash({
      ...params.value,
      page: "gaps",
      ranks: textIn(row, "rank"),
      sort: "duration_us",
      order: "desc",
      filter: "",
    });
  return (
    <>
      <RowsCard title="Idle time of each device" size="full" load={idle} whole>
        {({ rows }) => (
          <Bars
            rows={byDevice(run, rows)}
            parts={CAUSES.map(([cause, colour]) => part(cause, capital(cause), colour))}
            unit="us"
            label={(row) => textIn(row, "name")}
            href={run.source.live ? gapsOf : undefined}
            figure={(row) => `${duration(amountIn(row, "idle_us"))}, ${percent(amountIn(row, "idle_fraction"))} idle`}
          />
        )}
      </RowsCard>
      <RowsCard title="Causes over all devices" load={idle} whole>
        {({ rows }) => <Split shares={largestFirst(sharesOfParts(rows, parts))} unit="us" />}
      </RowsCard>
      <RowsCard title="Each cause, by what the host mostly ran" size="wide" load={idle}>
        {(data) =>
          topBars(data, data.rows, {
            run,
            parts,
            label: (row) => callName(run, row),
            href: (row) => (row.source ? sourceLink(textIn(row, "source")) : timeLink(row)),
          })
        }
      </RowsCard>
    </>
  );
}

export function GapCharts({ run }: { run: Run }) {
  return (
    <TopCard
      title="The longest gaps"
      run={run}
      table="gaps"
      sort="duration_us"
      parts={byCause("duration_us")}
      label={(row) => callName(run, row)}
    />
  );
}

export function LaunchCharts({ run }: { run: Run }) {
  const label = (row: Row) => onDevice(run, row, textIn(row, "track"));
  const streams = { run, table: "launches", label, href: () => undefined };
  const both = (first: string, word: string, second: string, unit: "us" | "real") => (row: Row) =>
    `${formatValue(row[first] ?? null, unit)}, ${word} ${formatValue(row[second] ?? null, unit)}`;
  return (
    <>
      <TopCard
        title="Median delay from launch to start"
        parts={[part("delay_median_us", "Delay", COLOUR.sky)]}
        figure={both("delay_median_us", "p95", "delay_p95_us", "us")}
        {...streams}
      />
      <TopCard
        title="Mean depth of the queue"
        unit="real"
        parts={[part("queue_mean", "Queued", COLOUR.slate)]}
        figure={both("queue_mean", "at most", "queue_max", "real")}
        {...streams}
      />
      <TopCard
        title="Work that is shorter than its launch"
        unit="fraction"
        parts={[part("short_fraction", "Short", COLOUR.vermilion)]}
        {...streams}
      />
    </>
  );
}
