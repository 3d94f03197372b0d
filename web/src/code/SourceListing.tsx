// The lines of one file with their figures: all of its text, or those that are hot, sorted, or known without the text.
import { useMemo } from "preact/hooks";
import { amountIn, type Row, textIn } from "../data/rows";
import { count, plural } from "../lib/format";
import { useWindow } from "../lib/useWindow";
import { param, params, toHash } from "../state/location";
import type { Rows } from "../table/useRows";
import { Switch } from "../widgets/Switch";
import { arrange } from "./arrange";
import { Cells, fullOf, Headings, orderInUrl, SortButton } from "./Gutters";
import type { Token } from "./highlight";
import { type Line, LINE_HEIGHT, Listing } from "./Listing";
import type { Measure } from "./measures";
import { SPARK } from "./sparks";
import { useCode } from "./useCode";

interface Props {
  file: string;
  text: string | null;
  /** The line to mark. */
  line?: number;
  lines?: Rows;
  /** Those of this file, one for each line. */
  rows: Row[];
  functions: Row[];
  measures: Measure[];
  /** The kinds of time that the run has. */
  kinds: Measure[];
  sparks: Map<number, string>;
}

/** Another place under the same selection, in the order of its file. */
export const placeLink = (file: string, line: number) => toHash({ ...params.value, file, line, sort: "", order: "" });

function Sparkline({ path }: { path: string }) {
  return (
    <svg {...SPARK} role="img" aria-label="Memory over time">
      <path class="area" d={`${path}V${SPARK.height}Z`} />
      <path d={path} />
    </svg>
  );
}

const coloured = (tokens: Token[]) =>
  tokens.map(({ text, classes }, i) =>
    classes ? (
      <span key={i} class={classes}>
        {text}
      </span>
    ) : (
      text
    ),
  );

function Controls({ kinds, remark }: { kinds: Measure[]; remark: string }) {
  return (
    <div class="source-controls">
      {kinds.length > 0 && (
        <span role="group" aria-label="Sort by a kind of time">
          {kinds.map((kind) => (
            <SortButton key={kind.key} measure={kind}>
              <i class="swatch" style={{ background: kind.parts[0]!.colour }} />
            </SortButton>
          ))}
        </span>
      )}
      <span class="spacer" />
      <span class="muted">{remark}</span>
      <Switch
        name="hot"
        label="Hot lines only"
        about="Lines that leak, or have 1% of the file's work, of its waiting or of any other column"
      />
    </div>
  );
}

export function SourceListing({ file, text, line, lines, rows, functions, measures, kinds, sparks }: Props) {
  const code = useCode(file, text);
  const [order, hotOnly] = [orderInUrl(), !!param("hot")];
  const arrangement = JSON.stringify([file, hotOnly, order?.by.key, order?.ascending]);
  const byLine = useMemo(() => new Map(rows.map((row) => [amountIn(row, "line"), row])), [rows]);
  const last = useMemo(() => rows.reduce((last, row) => Math.max(last, amountIn(row, "line")), 0), [rows]);
  const full = useMemo(() => fullOf(rows, measures), [rows, measures]);
  const numbers = useMemo(
    () => arrange({ rows, functions, length: code?.length, hotOnly, order }),
    [rows, functions, code, arrangement],
  );
  // A sorted list is read from its top, wherever the marked line has gone.
  const marked = useMemo(() => (line === undefined || order ? -1 : numbers.indexOf(line)), [numbers, line]);
  const view = useWindow(numbers.length, LINE_HEIGHT, arrangement, Math.max(0, marked));

  const lineAt = (index: number): Line => {
    const number = numbers[index]!;
    const [row, path] = [byLine.get(number), sparks.get(number)];
    const name = textIn(row, "function");
    const before = numbers[index - 1] ?? 0;
    // A line without figures is the head of the function that follows.
    const isSameFunction = !!row && textIn(byLine.get(before) ?? row, "function") === name;
    const sparkline = path && <Sparkline path={path} />;
    return {
      gutters: <Cells row={row} table={lines} measures={measures} full={full} sparkline={sparkline} />,
      number: (
        <a href={placeLink(file, number)} tabIndex={-1}>
          {number}
        </a>
      ),
      code: code ? [coloured(code.line(number)), order && name && <small key="in">in {name}</small>] : name,
      afterGap: code && !order && index > 0 && before !== number - 1 && !isSameFunction,
    };
  };
  const missing = code && [line ?? 0, last].find((number) => number > code.length);
  const all = code?.length ?? rows.length;
  const remark = `${numbers.length === all ? "" : `${count(numbers.length)} of `}${plural(all, "line")}`;
  return (
    <>
      {(measures.length > 0 || hotOnly) && <Controls kinds={kinds} remark={remark} />}
      <Listing
        label="Source"
        view={view}
        line={lineAt}
        marked={marked >= 0 ? marked : undefined}
        head={measures.length > 0 && <Headings measures={measures} />}
      />
      {numbers.length === 0 && (
        <p class="footnote" role="status">
          No line of this file {order ? `has anything under ${order.by.heading}` : "is hot"}.
        </p>
      )}
      {missing && (
        <p class="footnote" role="status">
          The file has no line {missing}, so it has changed since the trace was recorded.
        </p>
      )}
    </>
  );
}
