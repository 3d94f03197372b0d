// A flame graph with its controls, for the page of its own and for a range of the timeline.
import type { ComponentChildren } from "preact";
import type { Run, Selection } from "../data/source";
import { duration, percent } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { param, push } from "../state/location";
import { Choice } from "../widgets/Choice";
import { SearchField } from "../widgets/SearchField";
import { Empty, Failure, Loading } from "../widgets/Status";
import { FlameGraph } from "./FlameGraph";

const ADVICE = {
  device: "Record the GPU or TPU as well, as with `ProfilerActivity.CUDA` in PyTorch, or look at host time",
  host: "Record the CPU as well, as with `ProfilerActivity.CPU` in PyTorch, or look at device time",
};

export const placeInUrl = (run: Run) =>
  (param("by") || (run.report.devices ? "device" : "host")) === "device" ? "device" : "host";

export function PlaceChoice({ run }: { run: Run }) {
  return (
    <Choice
      label="Time"
      options={{ host: "Host time", device: "Device time" }}
      value={placeInUrl(run)}
      onChange={(by) => push({ by, focus: "" })}
    />
  );
}

interface Props {
  run: Run;
  selection: Selection;
  /** Whether this is the page's main content, whose search `/` focuses. */
  main?: boolean;
  children?: ComponentChildren;
}

export function FlameView({ run, selection, main, children }: Props) {
  const by = placeInUrl(run);
  const direction = param("direction") === "bottom-up" ? "bottom-up" : "top-down";
  const query = { ...selection, by, direction };
  const { data: nodes, error, loading } = useLoad((signal) => run.source.flame(query, signal), query);
  const narrowed = Object.values(selection).some((value) => value !== undefined && value !== "");
  return (
    <div class="stack">
      <div class="toolbar">
        <PlaceChoice run={run} />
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
            <Empty title={`No ${by} time in this selection`} />
          ) : (
            <Empty title={`No ${by} time was recorded`} advice={ADVICE[by]} />
          ))}
        {!!nodes?.length && (
          <FlameGraph
            nodes={nodes}
            colour={({ depth, hue }) => `var(--hue-${depth ? hue : 10})`}
            describe={({ total_us: total, self_us: self }) =>
              `${duration(total)}, ${percent(total / nodes[0]!.total_us)} of all; self ${duration(self)}`
            }
          />
        )}
      </div>
    </div>
  );
}
