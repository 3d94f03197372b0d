// A flame graph with its controls, for the page of its own and for a range of the timeline.
import type { ComponentChildren } from "preact";
import { asTimes } from "../data/amounts";
import { isTraced, type Run, type Selection } from "../data/source";
import { formatValue, percent } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { param, push } from "../state/location";
import { Choice } from "../widgets/Choice";
import { Picker } from "../widgets/Picker";
import { SearchField } from "../widgets/SearchField";
import { Empty, Failure, Loading } from "../widgets/Status";
import { FlameGraph } from "./FlameGraph";

const TRACED = { host: "Host time", device: "Device time" };
/** What the stacks of a sampling profiler can be weighted by. */
const SAMPLED = { wall: "Python: wall time", cpu: "CPU time", memory: "Allocated bytes" };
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

/** The weights that the run may have. A comparison has only times that any run can have. */
function weightsOf({ report }: Run, compared: boolean): Record<string, string> {
  const { profile } = report;
  if (profile?.measures.length) return Object.fromEntries(profile.measures.map(({ name }) => [name, name]));
  if (compared || !profile) return TRACED;
  const { wall, cpu, memory } = SAMPLED;
  return {
    ...(isTraced(report) ? { ...TRACED, wall } : { wall: "Wall time" }),
    ...(profile.threads > 0 && { cpu }),
    ...(profile.peak_live_bytes !== null && { memory }),
  };
}

export function weightInUrl(run: Run, compared = false): string {
  const weights = Object.keys(weightsOf(run, compared));
  return weights.find((weight) => weight === param("by")) ?? (run.report.devices ? "device" : weights[0]!);
}

export function WeightChoice({ run, compared = false }: { run: Run; compared?: boolean }) {
  const options = weightsOf(run, compared);
  // A profile can have dozens, with long names.
  if (Object.keys(options).length > 4) {
    const value = weightInUrl(run, compared);
    return <Picker label="Measure" name="by" value={value} options={Object.entries(options)} clears={{ focus: "" }} />;
  }
  return (
    <Choice
      label="Time"
      options={options}
      value={weightInUrl(run, compared)}
      onChange={(by) => push({ by, focus: "" })}
    />
  );
}

const unitOf = ({ report }: Run, by: string) =>
  report.profile?.measures.find(({ name }) => name === by)?.unit ?? (by === "memory" ? "bytes" : "us");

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
  const narrowed = Object.values(selection).some((value) => value !== undefined && value !== "");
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
          (narrowed ? (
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
