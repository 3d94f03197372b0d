// A flame graph with its controls, for the page of its own and for a range of the timeline.
import type { ComponentChildren } from "preact";
import { asTimes } from "../data/amounts";
import { isNarrowed, type Run, type Selection } from "../data/source";
import { formatValue, percent } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { param, push } from "../state/location";
import { Choice } from "../widgets/Choice";
import { SearchField } from "../widgets/SearchField";
import { Empty, Failure, Loading } from "../widgets/Status";
import { FlameGraph } from "./FlameGraph";
import { unitOf, WeightChoice, weightInUrl } from "./weights";

const NOUNS: Record<string, string> = {
  host: "host time",
  device: "device time",
  wall: "wall time",
  cpu: "CPU time",
  memory: "allocation",
};
const ADVICE: Record<string, string> = {
  device: "Record the GPU or TPU as well, as with `ProfilerActivity.CUDA` in PyTorch, or look at host time",
  host: "Record the CPU as well, as with `ProfilerActivity.CPU` in PyTorch, or look at device time",
  memory: "Record with `steplens record --memory`",
};

interface Props {
  run: Run;
  selection: Selection;
  /** Whether this is the page's main content, whose search `/` focuses. */
  main?: boolean;
  children?: ComponentChildren;
}

export function FlameView({ run, selection, main, children }: Props) {
  const by = weightInUrl(run);
  const direction = param("direction") === "bottom-up" ? "bottom-up" : "top-down";
  const query = { ...selection, by, direction };
  const { data, error, loading } = useLoad(
    async (signal) => ({ by, nodes: asTimes(await run.source.flame(query, signal)) }),
    query,
  );
  const [nodes, noun] = [data?.nodes, Object.hasOwn(NOUNS, by) ? NOUNS[by] : by];
  const amount = (value: number) => formatValue(value, unitOf(run, data?.by ?? by));
  return (
    <div class="stack">
      <div class="toolbar">
        <WeightChoice run={run} />
        <Choice
          label="Direction"
          options={{ "top-down": "Top-down", "bottom-up": "Bottom-up" }}
          value={direction}
          onChange={(direction) => push({ direction, focus: "" })}
        />
        <SearchField label="Highlight frames" name="find" main={main} />
        {children}
      </div>
      <div class={loading && nodes ? "stack stale" : "stack"} aria-busy={loading}>
        {error && <Failure error={error} />}
        {!error && !nodes && <Loading />}
        {nodes?.length === 0 &&
          (isNarrowed(selection) ? (
            <Empty title={`No ${noun} in this selection`} />
          ) : (
            <Empty
              title={`No ${noun} was recorded`}
              advice={run.report.profile?.measures.length ? undefined : ADVICE[by]}
            />
          ))}
        {!!nodes?.length && (
          <FlameGraph
            nodes={nodes}
            colour={({ depth, hue }) => `var(--hue-${depth ? hue : 10})`}
            describe={({ total_us: total, self_us: self }) =>
              `${amount(total)}, ${percent(total / nodes[0]!.total_us)} of all; self ${amount(self)}`
            }
          />
        )}
      </div>
    </div>
  );
}
