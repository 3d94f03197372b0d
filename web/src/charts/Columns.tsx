// An upright stacked bar for each step, request or batch, in their order.
import { greatest, type Row, textIn } from "../data/rows";
import type { Unit } from "../data/types";
import { capital, formatValue } from "../lib/format";
import { timeLink } from "../state/links";
import { Legend } from "./Card";
import { type Part, partsIn, totalOf } from "./parts";
import { Plot } from "./Plot";
import { factsOfParts, tip } from "./Tip";

const MOST_BARS = 120;
const WIDEST_BAR = 72;
const LABEL_ROOM = 48;

interface Props {
  rows: Row[];
  parts: Part[];
  unit?: Unit;
  /** The column that numbers the rows, such as `step`. */
  each: string;
  /** By default the row's time on the timeline. */
  href?: (row: Row) => string | undefined;
  chosen?: string;
  /** The kinds in the column `kind`, each with the colour of the mark under its bars. */
  kinds?: { label: string; colour: string }[];
}

export function Columns({ rows, parts: all, unit = "us", each, href = timeLink, chosen, kinds = [] }: Props) {
  const parts = partsIn(rows, all);
  const total = (row: Row) => totalOf(row, parts);
  // Where rows outnumber bars, each bar is the tallest of its neighbours, so that no spike is lost.
  const size = Math.ceil(rows.length / MOST_BARS);
  const bars = Array.from({ length: Math.ceil(rows.length / size) }, (_, i) =>
    greatest(rows.slice(i * size, (i + 1) * size), total)!,
  );
  const noun = capital(each);
  return (
    <>
      <Plot x={{ domain: [0, bars.length] }} y={{ domain: [0, Math.max(...bars.map(total))], unit }} height={170}>
        {({ x, y, height }) =>
          bars.map((row, i) => {
            const width = Math.max(1, Math.min(WIDEST_BAR, x(1) * 0.9));
            const kind = kinds.find(({ label }) => label === row.kind);
            const heading = `${noun} ${textIn(row, each)}${kind ? `, ${kind.label}` : ""}: ${formatValue(total(row), unit)}`;
            const isChosen = textIn(row, each) === chosen;
            let top = 0;
            return (
              <a
                key={i}
                href={href(row)}
                aria-label={heading}
                aria-current={isChosen || undefined}
                {...tip(() => ({ heading, facts: factsOfParts(row, parts, unit) }))}
              >
                <g transform={`translate(${x(i + 0.5) - width / 2} 0)`}>
                  <rect class={isChosen ? "brush" : "surface"} x={-2} y={-8} width={width + 4} height={height + 8} />
                  {parts.map(({ label, colour, of }) => {
                    const bottom = y(top);
                    top += of(row) ?? 0;
                    return (
                      <rect key={label} y={y(top)} width={width} height={Math.max(0, bottom - y(top))} fill={colour} />
                    );
                  })}
                  {kind && <rect y={height + 2} width={width} height={4} fill={kind.colour} />}
                  {i % Math.ceil(LABEL_ROOM / x(1)) === 0 && (
                    <text x={width / 2} y={height + 18} text-anchor="middle">
                      {textIn(row, each)}
                    </text>
                  )}
                </g>
              </a>
            );
          })
        }
      </Plot>
      <Legend entries={parts} />
      {kinds.length > 0 && <Legend title="Under the bars:" entries={kinds} />}
      {size > 1 && <p class="remark">Each bar is the tallest of {size} neighbours.</p>}
    </>
  );
}
