// The switch for the critical path, and the bar that says which step's is shown and what it is made of.
import { useEffect, useRef } from "preact/hooks";
import { Legend } from "../charts/Card";
import { CLASSES } from "../charts/parts";
import { greatest } from "../data/rows";
import type { PathSegment } from "../data/types";
import { duration, percent } from "../lib/format";
import { useKeys } from "../lib/useKeys";
import { useLoad } from "../lib/useLoad";
import { link, param, push } from "../state/location";
import { checkNumber, Field } from "../widgets/Field";
import { Prose } from "../widgets/Status";
import { uncover } from "./actions";
import type { Timeline } from "./model";
import { around, type Span, spanOf } from "./span";

const spanOfPath = (path: PathSegment[]): Span => ({ from: path[0]!.start_us, to: spanOf(path.at(-1)!).to });

/** The step in the middle of a view that is zoomed in. Otherwise the server chooses. */
async function stepInView({ source, list, view }: Timeline): Promise<string> {
  if (!param("zoom")) return "";
  const middle = Math.max(0, (view.value.from + view.value.to) / 2);
  const query = { ranks: String(list.groups[0]!.rank), from: middle, to: middle + 0.001, limit: 1 };
  const page = await source.table("steps", query).catch(() => undefined);
  return String(page?.rows[0]?.[page.columns.findIndex(({ name }) => name === "step")] ?? "");
}

export function PathSwitch({ timeline }: { timeline: Timeline }) {
  const on = !!param("path");
  const toggle = async () => push(on ? { path: "", step: "" } : { path: "on", step: await stepInView(timeline) });
  useKeys({ c: toggle });
  return (
    <button class="switch" aria-pressed={on} title="What decides a step's length (C)" onClick={() => void toggle()}>
      Critical path
    </button>
  );
}

const timeOf = (path: PathSegment[]) => path.reduce((sum, segment) => sum + segment.duration_us, 0);

function sharesOf(path: PathSegment[]) {
  const whole = timeOf(path);
  return CLASSES.flatMap(({ label, colour }) => {
    const time = timeOf(path.filter((segment) => segment.class === label));
    return time > 0 ? [{ label: `${label} ${percent(time / whole)}`, colour }] : [];
  });
}

export function PathBar({ timeline }: { timeline: Timeline }) {
  const [on, step] = [!!param("path"), param("step")];
  const { data, error, loading } = useLoad(
    async (signal) => (on ? timeline.source.criticalPath(step, signal) : undefined),
    [on, step],
  );
  const path = on && data?.segments.length ? data.segments : undefined;
  // A URL that gives both a path and a zoom keeps its zoom.
  const keepsView = useRef(on && !!param("zoom"));
  useEffect(() => {
    timeline.path.value = path ?? [];
    if (!path) return;
    const [span, view] = [spanOfPath(path), timeline.view.value];
    const middle = (view.from + view.to) / 2;
    const atHand = param("zoom") && span.from <= middle && middle <= span.to;
    if (!atHand && !keepsView.current) timeline.glide(around(span, 0.9));
    keepsView.current = false;
    uncover(
      timeline,
      greatest(path, (segment) => segment.duration_us)!,
    );
  }, [path]);
  if (!on) return null;
  const isPart = !!timeline.list.only;
  return (
    <div class="toolbar path" role="region" aria-label="Critical path" aria-busy={loading}>
      {data?.step !== null && <Field name="step" label="Step" example={String(data?.step ?? "")} check={checkNumber} />}
      {error && (
        <span class="timeline-error" role="alert">
          <Prose text={error} />
        </span>
      )}
      {loading && <span class="muted">Loading…</span>}
      {!loading && data && !path && (
        <span class="muted">{isPart ? "It does not pass through the open ranks." : "No work was recorded."}</span>
      )}
      {!loading && path && (
        <>
          <b>{duration(timeOf(path))}</b>
          {isPart && <span class="muted">on the open ranks</span>}
          <Legend entries={sharesOf(path)} />
          <span class="spacer" />
          <a href={link({ page: "critical-path", "set.step": data?.step ?? "" })}>Open as a table</a>
        </>
      )}
    </div>
  );
}
