// The charts of the op profile, of HLO and framework ops, and of modules.
import { topBars, TopCard } from "../charts/Bars";
import { RowsCard } from "../charts/Card";
import { RowFigures } from "../charts/Figures";
import { COLOUR, type Part, part } from "../charts/parts";
import { sharesByKey, Split, SplitCard } from "../charts/Split";
import { amountIn, type Row, shortName, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { shortPath } from "../lib/format";
import { useRows } from "../table/useRows";

const WASTE: Part[] = [
  part("wasted_us", "Wasted", COLOUR.vermilion),
  {
    label: "Needed at the peak rate",
    colour: COLOUR.blue,
    of: (row) => (row.wasted_us === null ? 0 : amountIn(row, "self_us") - amountIn(row, "wasted_us")),
  },
  {
    label: "Cost or peak unknown",
    colour: COLOUR.slate,
    of: (row) => (row.wasted_us === null ? amountIn(row, "self_us") : 0),
  },
];

function UtilisationFigures({ run }: { run: Run }) {
  return (
    <RowFigures
      data={useRows(run, "overview").data}
      figures={[
        ["flop_utilization_fraction", "Flop utilisation", { remark: "Idle time included" }],
        ["model_flop_utilization_fraction", "Model flop utilisation"],
        ["flops_per_s", "Flop rate"],
        ["bandwidth_utilization_fraction", "Bandwidth utilisation", { remark: "Idle time included" }],
        ["bytes_per_s", "Memory traffic"],
        ["costed_fraction", "Time with a known cost"],
      ]}
    />
  );
}

export function OpProfileCharts({ run }: { run: Run }) {
  const profile = useRows(run, "op-profile");
  const leaves = profile.data?.rows.filter((row) => row.kind === "op") ?? [];
  return (
    <>
      <UtilisationFigures run={run} />
      <RowsCard title="Time by category" load={profile} whole>
        {() => (
          <Split shares={sharesByKey(leaves, (row) => textIn(row, "category") || "unknown", "self_us")} unit="us" />
        )}
      </RowsCard>
      <RowsCard title="Slowest ops, and the time they waste" size="wide" load={profile}>
        {(data) => topBars(data, leaves, { run, parts: WASTE })}
      </RowsCard>
    </>
  );
}

export function HloOpCharts({ run }: { run: Run }) {
  const ops = useRows(run, "hlo-ops");
  return (
    <>
      <SplitCard title="Time by category" load={ops} by="category" sum="self_us" />
      <TopCard
        title="Slowest instructions"
        size="wide"
        run={run}
        table="hlo-ops"
        sort="self_us"
        parts={[part("self_us", "Self time")]}
      />
      <RowsCard title="Rematerialisation" load={ops} whole>
        {({ rows }) =>
          rows.some((row) => row.remat) && (
            <Split
              shares={sharesByKey(rows, (row) => (row.remat ? "Recomputed" : "Computed once"), "self_us")}
              unit="us"
            />
          )
        }
      </RowsCard>
    </>
  );
}

export function FrameworkOpCharts({ run }: { run: Run }) {
  const ops = useRows(run, "framework-ops");
  const typeOf = (row: Row) => textIn(row, "type") || textIn(row, "name");
  const place = ops.data?.rows.some((row) => row.device_self_us) ? "device" : "host";
  const split = (side: string) => (
    <RowsCard title={`Self time on the ${side}, by type`} load={ops} whole>
      {({ rows }) => {
        const shares = sharesByKey(rows, typeOf, `${side}_self_us`);
        return shares.length > 0 && <Split shares={shares} unit="us" />;
      }}
    </RowsCard>
  );
  return (
    <>
      {split("device")}
      {split("host")}
      <RowsCard title={`Slowest on the ${place}`} load={ops}>
        {(data) =>
          topBars(data, data.rows, {
            run,
            parts: [part(`${place}_self_us`, "Self time")],
            label: (row) => shortPath(shortName(data.page, textIn(row, "name"))),
          })
        }
      </RowsCard>
    </>
  );
}

export function ModuleCharts({ run }: { run: Run }) {
  const modules = useRows(run, "modules");
  const bars = (side: string) => (
    <RowsCard title={`Time on the ${side}, with all below`} load={modules}>
      {(data) =>
        topBars(data, data.rows, {
          run,
          parts: [part(`${side}_forward_us`, "Forward"), part(`${side}_backward_us`, "Backward", COLOUR.green)],
        })
      }
    </RowsCard>
  );
  return (
    <>
      {bars("device")}
      {bars("host")}
    </>
  );
}
