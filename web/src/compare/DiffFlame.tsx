// The frames of both runs in one flame graph, as wide as in either run and coloured by their change.
import { useMemo } from "preact/hooks";
import { Card, Legend } from "../charts/Card";
import type { DiffQuery, Run } from "../data/source";
import type { Diff, DiffNode } from "../data/types";
import { FlameGraph } from "../flame/FlameGraph";
import { WeightChoice, weightInUrl } from "../flame/weights";
import { formatValue, percent, signed } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { param, push } from "../state/location";
import { Choice } from "../widgets/Choice";
import { SearchField } from "../widgets/SearchField";
import { Empty, Failure, Loading } from "../widgets/Status";

/** Twice the time and half of it are equally strong, and a frame that only one run has is strongest. */
function colour({ base_us: base, new_us: now }: Pick<DiffNode, "base_us" | "new_us">): string {
  const strength = Math.abs(now - base) / (Math.max(now, base) || 1);
  return `color-mix(in oklab, var(--frame-${now > base ? "slower" : "faster"}) ${percent(strength ** 0.75)}, var(--frame-same))`;
}

const SCALE = Object.entries({ Gone: [1, 0], Half: [2, 1], "The same": [1, 1], Twice: [1, 2], Added: [0, 1] }).map(
  ([label, [base_us = 0, new_us = 0]]) => ({ label, colour: colour({ base_us, new_us }) }),
);

function describe({ base_us: base, new_us: now }: DiffNode, { whole_runs, unit }: Diff): string {
  const [each, duration] = [whole_runs ? "" : " a step", (value: number) => formatValue(value, unit)];
  if (!base || !now) return `${duration(base || now)}${each}, only in the ${base ? "base" : "new run"}`;
  return `${duration(base)} → ${duration(now)}${each}: ${signed(now - base, duration)}, ${signed(now / base - 1, percent)}`;
}

export function DiffFlame({ run, query, diff }: { run: Run; query: DiffQuery; diff: Diff }) {
  // The query itself has a profile's measure.
  const by = run.report.profile?.measures.length ? "host" : weightInUrl(run, true);
  const width = param("width") === "base" ? "base" : "new";
  const { data, error, loading } = useLoad((signal) => run.source.diffFlame({ ...query, by }, signal), [query, by]);
  const nodes = useMemo(() => data?.map((node) => ({ ...node, total_us: node[`${width}_us`] })), [data, width]);
  const controls = (
    <div class="option">
      <SearchField label="Highlight frames" name="find" main />
      <WeightChoice run={run} compared />
      <Choice
        label="Width"
        options={{ base: "Widths of the base", new: "Widths of the new" }}
        value={width}
        onChange={(width) => push({ width, focus: "" })}
      />
    </div>
  );
  return (
    <Card title="Differential flame graph" size="full" aside={controls} busy={loading}>
      <Legend entries={SCALE} />
      {error && <Failure error={error} />}
      {!error && !nodes && <Loading />}
      {nodes &&
        (nodes[0]?.total_us ? (
          <FlameGraph nodes={nodes} colour={colour} describe={(node) => describe(node, diff)} />
        ) : (
          <Empty title={`The ${width === "base" ? "base" : "new run"} has no ${diff.measure ?? `${by} time`}`} />
        ))}
    </Card>
  );
}
