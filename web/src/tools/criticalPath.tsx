// The critical path of a step: where it runs, and what it is made of.
import { topBars } from "../charts/Bars";
import { Legend, RowsCard } from "../charts/Card";
import { CLASSES, type Part, partsIn } from "../charts/parts";
import { largestFirst, sharesOfParts, Split } from "../charts/Split";
import { type Fact, tip } from "../charts/Tip";
import { amountIn, groupBy, numberIn, type Row, sumOf, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { duration } from "../lib/format";
import { link } from "../state/location";
import { useRows } from "../table/useRows";
import { onRank } from "./names";

const PARTS: Part[] = CLASSES.map(({ label, colour }) => ({
  label,
  colour,
  of: (row) => (row.class === label ? numberIn(row, "duration_us") : undefined),
}));

/** A strip for each thread or stream, with its segments where they lie in the step. */
function Strips({ run, segments, href }: { run: Run; segments: Row[]; href?: string }) {
  const [start, length] = [amountIn(segments[0], "start_us"), sumOf(segments, "duration_us")];
  const place = (time: number) => ((1000 * time) / length).toFixed(3);
  const outline = (row: Row) => {
    const width = place(amountIn(row, "duration_us"));
    return `M${place(amountIn(row, "start_us") - start)} 0h${width}v1h-${width}z`;
  };
  const byRank = segments.toSorted((a, b) => amountIn(a, "rank") - amountIn(b, "rank"));
  const tracks = groupBy(byRank, (row) => onRank(run, row, textIn(row, "track")));
  const Tag = href ? "a" : "div";
  return (
    <>
      <div class="bars">
        {[...tracks].map(([heading, rows]) => {
          const facts = () => sharesOfParts(rows, PARTS).map(({ label, amount }): Fact => [label, duration(amount)]);
          return (
            <Tag key={heading} href={href} tabIndex={0} {...tip(() => ({ heading, facts: facts() }))}>
              <span class="clipped">{heading}</span>
              <svg class="strip" viewBox="0 0 1000 1" preserveAspectRatio="none" aria-hidden="true">
                {PARTS.map(({ label, colour, of }) => (
                  <path key={label} fill={colour} d={rows.filter(of).map(outline).join("")} />
                ))}
              </svg>
              <span class="muted">{duration(sumOf(rows, "duration_us"))}</span>
            </Tag>
          );
        })}
      </div>
      <Legend entries={partsIn(segments, PARTS)} />
    </>
  );
}

export function CriticalPathCharts({ run }: { run: Run }) {
  const segments = useRows(run, "critical-path", { settings: { by: "segment" } });
  const names = useRows(run, "critical-path", { settings: { by: "name" } });
  const step = textIn(segments.data?.rows[0], "step");
  const onTimeline = run.source.live ? link({ page: "timeline", path: "on", step }) : undefined;
  return (
    <>
      <RowsCard
        title={step ? `The path through step ${step}` : "The path through the run"}
        size="full"
        aside={onTimeline && <a href={onTimeline}>Show on the timeline →</a>}
        load={segments}
        whole
      >
        {({ rows }) => <Strips run={run} segments={rows} href={onTimeline} />}
      </RowsCard>
      <RowsCard title="By class" load={names} whole>
        {({ rows }) => <Split shares={largestFirst(sharesOfParts(rows, PARTS))} unit="us" />}
      </RowsCard>
      <RowsCard title={run.source.live ? "By name" : "The longest segments"} size="wide" load={names}>
        {(data) => topBars(data, data.rows, { run, parts: PARTS })}
      </RowsCard>
    </>
  );
}
