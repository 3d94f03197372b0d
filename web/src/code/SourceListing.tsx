// The lines of one file with their times: all of its text, or without the text only the lines that have time.
import { useMemo } from "preact/hooks";
import { Legend } from "../charts/Card";
import { partsIn, totalOf } from "../charts/parts";
import { factsOf } from "../charts/Tip";
import { amountIn, type Row, textIn } from "../data/rows";
import { duration } from "../lib/format";
import { useWindow } from "../lib/useWindow";
import { params, toHash } from "../state/location";
import type { Rows } from "../table/useRows";
import { type Gutter, guttersOf, lineName } from "./costs";
import { linesOf } from "./highlight";
import { type Cost, type Line, LINE_HEIGHT, Listing } from "./Listing";

const FACTS = ["device_us", "python_us", "native_us", "wait_us", "time_fraction"];

interface Props {
  file: string;
  text: string | null;
  /** The line to mark. */
  line?: number;
  lines?: Rows;
  /** Those of this file, one for each line. */
  rows: Row[];
}

/** Another place under the same selection. */
export const placeLink = (file: string, line: number) => toHash({ ...params.value, file, line });

function costOf(row: Row, { parts, most }: Gutter): Cost | undefined {
  const bar = parts.map(({ of, colour }) => ({ share: (of(row) ?? 0) / most, colour }));
  return totalOf(row, parts) > 0 ? { text: duration(totalOf(row, parts)), bar } : undefined;
}

export function SourceListing({ file, text, line, lines, rows }: Props) {
  const code = useMemo(() => (text === null ? undefined : linesOf(file, text)), [file, text]);
  const { timed, numbers, gutters } = useMemo(() => {
    const timed = new Map(rows.map((row) => [amountIn(row, "line"), row]));
    return { timed, numbers: [...timed.keys()].sort((a, b) => a - b), gutters: guttersOf(rows) };
  }, [rows]);
  const view = useWindow((code ?? numbers).length, LINE_HEIGHT, code ?? file);
  const lineAt = (index: number): Line => {
    const number = code ? index + 1 : numbers[index]!;
    const row = timed.get(number);
    return {
      number: (
        <a href={placeLink(file, number)} tabIndex={-1}>
          {number}
        </a>
      ),
      code:
        code?.[index]!.map(({ text, classes }, i) =>
          classes ? (
            <span key={i} class={classes}>
              {text}
            </span>
          ) : (
            text
          ),
        ) ?? textIn(row, "function"),
      figures: row && gutters.map((gutter) => costOf(row, gutter)),
      tip: row && lines && (() => ({ heading: lineName(row), facts: factsOf(lines, row, FACTS) })),
    };
  };
  const marked = line === undefined ? -1 : code ? line - 1 : numbers.indexOf(line);
  const missing = code && [line ?? 0, numbers.at(-1) ?? 0].find((number) => number > code.length);
  return (
    <>
      <Listing
        label="Source"
        view={view}
        line={lineAt}
        marked={marked >= 0 && marked < view.count ? marked : undefined}
        gutters={gutters.map(({ heading }) => heading)}
      />
      {missing && (
        <p class="footnote" role="status">
          The file has no line {missing}, so it has changed since the trace was recorded.
        </p>
      )}
      {gutters.length > 0 && (
        <div class="footnote">
          <Legend
            entries={partsIn(
              rows,
              gutters.flatMap(({ parts }) => parts),
            )}
          />
        </div>
      )}
    </>
  );
}
