// Whether one kind of step got slower, beside the time of every such step in both runs.
import { Card } from "../charts/Card";
import { COLOUR } from "../charts/parts";
import { type Area, Plot } from "../charts/Plot";
import type { Comparison, Diff } from "../data/types";
import { formatValue, percent, plural, signed } from "../lib/format";

const VERDICTS = { slower: "Slower", faster: "Faster", same: "The same, within the noise" };

interface Side {
  label: string;
  colour: string;
  steps: number[];
  mean: number;
}

/** A dot for each step, the first at the top, so that equal times do not hide one another and a drift shows. */
function Dots({ side: { label, colour, steps, mean }, top, area }: { side: Side; top: number; area: Area }) {
  const height = area.height * 0.38;
  const dots = steps.map(
    (time, i) => `M${area.x(time).toFixed(1)} ${(((i + 0.5) / steps.length) * height).toFixed(1)}h0`,
  );
  return (
    <g
      transform={`translate(0 ${top * area.height})`}
      role="img"
      aria-label={`${label}: ${plural(steps.length, "step")}`}
    >
      <text x={-12} y={height / 2} dy="0.35em" text-anchor="end">
        {label}
      </text>
      <path class="dots" d={dots.join("")} stroke={colour} stroke-width={steps.length > 200 ? 3 : 7} />
      <path d={`M${area.x(mean)} -3v${height + 6}`} stroke="var(--text)" />
    </g>
  );
}

export function Verdict({ comparison, diff }: { comparison: Comparison; diff: Diff }) {
  const { whole_runs: wholeRuns, measure, unit } = diff;
  const verdicts = unit === "us" ? VERDICTS : { ...VERDICTS, slower: "More", faster: "Less" };
  const { kind, verdict, enough_steps: judged, change_fraction: change } = comparison;
  const sides: Side[] = [
    { label: "Base", colour: COLOUR.slate, steps: comparison.base_steps_us, mean: comparison.base_mean_us },
    { label: "New", colour: COLOUR.green, steps: comparison.new_steps_us, mean: comparison.new_mean_us },
  ];
  const times = sides.flatMap(({ steps }) => steps).sort((a, b) => a - b);
  const [least = 0, most = 0] = [times[0], times.at(-1)];
  // Some room in any case, or a difference of nanoseconds would fill the chart.
  const room = Math.max(most - least, most / 2) * 0.08;
  const noun = kind ? `${kind} step` : "step";
  return (
    <div class="cards pair">
      <Card title={kind ? `Verdict on ${kind} steps` : "Verdict"}>
        <p class={`verdict ${judged ? verdict : ""}`}>
          <strong>{judged ? verdicts[verdict] : wholeRuns ? "One run of each" : "Too few steps to judge"}</strong>{" "}
          {signed(change, percent)}
        </p>
        <div class="sides">
          {sides.map(({ label, steps, mean }) => (
            <p key={label}>
              <span class="muted">{label}</span>
              <strong>{formatValue(mean, unit)}</strong>
              <span class="muted">
                {wholeRuns ? (measure ?? "the whole run") : `mean of ${plural(steps.length, noun)}`}
              </span>
            </p>
          ))}
        </div>
      </Card>
      {!wholeRuns && (
        <Card title={`The time of each ${noun}`} size="wide" aside={<span class="remark">The line is the mean</span>}>
          <Plot
            x={{ domain: [Math.max(0, least - room), most + room], unit: "us" }}
            y={{ domain: [0, 1] }}
            height={130}
          >
            {(area) => sides.map((side, i) => <Dots key={side.label} side={side} top={0.04 + i / 2} area={area} />)}
          </Plot>
        </Card>
      )}
    </div>
  );
}
