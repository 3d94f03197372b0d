// One stacked bar for each step of a rank.
import type { Run } from "../data/source";
import type { TableInfo, TablePage } from "../data/types";
import { count, duration, moment, percent, roundStep } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { link, param, push } from "../state/location";
import { stretchOnTimeline } from "../table/columns";
import { Empty, Failure, Loading } from "../widgets/Status";
import { partsOf } from "./parts";

const MOST_BARS = 120;
const MOST_LABELS = 12;
const MOST_STEPS = 10_000;

type Step = Record<"rank" | "step" | "start_us" | "duration_us" | ReturnType<typeof partsOf>[number]["column"], number>;

const stepsOf = (table: TableInfo, page: TablePage) =>
  page.rows.map((row) => Object.fromEntries(table.columns.map(({ name }, i) => [name, row[i]])) as Step);

/** Where steps outnumber bars, each bar is the slowest of its neighbours, so that no spike is lost. */
function slowestOfEach(steps: Step[], size: number): Step[] {
  return Array.from({ length: Math.ceil(steps.length / size) }, (_, i) =>
    steps.slice(i * size, (i + 1) * size).reduce((a, b) => (b.duration_us > a.duration_us ? b : a)),
  );
}

function Bars({ steps, total, run }: { steps: Step[]; total: number; run: Run }) {
  const parts = partsOf(run.report.breakdown);
  const size = Math.ceil(steps.length / MOST_BARS);
  const bars = slowestOfEach(steps, size);
  const longest = Math.max(1e-3, ...bars.map((step) => step.duration_us));
  const tick = roundStep(longest / 5);
  const ticks = Array.from({ length: Math.ceil(longest / tick) + 1 }, (_, i) => i * tick);
  const top = ticks.at(-1)!;
  return (
    <>
      <div class="plot">
        {ticks.map((time) => (
          <span key={time} class="tick" style={{ bottom: percent(time / top) }}>
            <span>{moment(time, tick)}</span>
          </span>
        ))}
        {bars.map((step, i) => {
          const heading = `Step ${step.step}: ${duration(step.duration_us)}`;
          return (
            <a
              key={step.step}
              href={link(stretchOnTimeline(step.start_us, step.duration_us, step.rank))}
              aria-label={heading}
              title={[heading, ...parts.map(({ column, label }) => `${label}: ${duration(step[column])}`)].join("\n")}
            >
              {parts.map(({ column, colour }) => (
                <i key={column} style={{ height: percent(step[column] / top), background: colour }} />
              ))}
              {i % Math.ceil(bars.length / MOST_LABELS) === 0 && <span>{step.step}</span>}
            </a>
          );
        })}
      </div>
      {size > 1 && <p class="muted">Each bar is the slowest of {size} steps.</p>}
      {steps.length < total && <p class="muted">The first {count(steps.length)} steps are shown.</p>}
    </>
  );
}

export function StepChart({ run }: { run: Run }) {
  const { ranks } = run.report;
  const rank = ranks.map(String).find((rank) => rank === param("rank")) ?? String(ranks[0] ?? "");
  const table = run.tables.find(({ name }) => name === "steps")!;
  const { data: page, error } = useLoad(
    (signal) => run.source.table(table.name, { ranks: rank, limit: MOST_STEPS }, signal),
    rank,
  );
  return (
    <section class="card step-chart">
      <header>
        <h2>Each step</h2>
        {ranks.length > 1 && (
          <select aria-label="Rank" value={rank} onChange={(event) => push({ rank: event.currentTarget.value })}>
            {ranks.map((option) => (
              <option key={option} value={option}>
                Rank {option}
              </option>
            ))}
          </select>
        )}
      </header>
      {error && <Failure error={error} />}
      {!error && !page && <Loading />}
      {page?.total === 0 && <Empty title="This rank has no steps" advice={table.when_empty} />}
      {!!page?.rows.length && <Bars steps={stepsOf(table, page)} total={page.total} run={run} />}
    </section>
  );
}
