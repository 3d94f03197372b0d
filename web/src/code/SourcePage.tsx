// A file of the run with the figures of each line, and the run's functions, files and hot lines.
import { useMemo } from "preact/hooks";
import { Bars } from "../charts/Bars";
import { amountIn, greatest, numberIn, type Row, textIn } from "../data/rows";
import { isTraced, type Run } from "../data/source";
import { count, sentence } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { NeuronFigures } from "../recording/NeuronFigures";
import { param } from "../state/location";
import { selectionInUrl } from "../state/selection";
import { useRows } from "../table/useRows";
import { Narrowing } from "../widgets/Narrowing";
import { Empty, Failure, Loading, Messages, Prose } from "../widgets/Status";
import { busyTime, DEVICE, fileName, lineName, PARTS, summedBy, WORKING } from "./costs";
import { FunctionList } from "./FunctionList";
import { KINDS, measuresOf, withData } from "./measures";
import { placeLink, SourceListing } from "./SourceListing";
import { sparkPaths } from "./sparks";

const MOST_FILES = 12;
const HOT_LINES = 20;
/** With more columns than this, the lists move below the text, to leave it room. */
const FEW_COLUMNS = 3;

interface JumpsProps {
  title: string;
  rows: Row[];
  most: number;
  label: (row: Row) => string;
  marked: (row: Row) => boolean;
}

/** A file opens at its hottest line, which is the one that its sum keeps. */
function Jumps({ title, rows, most, ...bars }: JumpsProps) {
  const href = (row: Row) => placeLink(textIn(row, "file"), amountIn(row, "line"));
  const parts = rows.some(busyTime) ? [...DEVICE, ...WORKING] : PARTS;
  const remarks = [
    parts !== PARTS && rows.some((row) => row.wait_us) && "without waiting",
    rows.length > most && `the first ${most} of ${count(rows.length)}`,
  ];
  return (
    <section aria-label={title}>
      <h2>
        {title} <span class="remark">{remarks.filter(Boolean).join(", ")}</span>
      </h2>
      <Bars rows={rows.slice(0, most)} parts={parts} unit="us" href={href} {...bars} />
    </section>
  );
}

/** The curve of each line of the file that held memory. */
function useSparks(run: Run, file: string): Map<number, string> {
  const { data } = useRows(run, "line-memory", { settings: { file } });
  const { from = 0, to = Infinity } = selectionInUrl();
  return useMemo(() => {
    // Where the rows are cut short, so is the curve of their last line.
    const cut = data && data.rows.length < data.page.total ? data.rows.at(-1) : undefined;
    const rows = data?.rows.filter((row) => row.file === file && !(cut?.file === file && cut.line === row.line)) ?? [];
    return sparkPaths(rows, from, Math.min(to, run.report.duration_us ?? 0));
  }, [data, file]);
}

export function SourcePage({ run }: { run: Run }) {
  const lines = useRows(run, "lines");
  const { data: functionTable } = useRows(run, "functions");
  const functions = useMemo(() => functionTable?.rows.filter((row) => row.file) ?? [], [functionTable]);
  const { hot, files, kinds } = useMemo(() => {
    const hot = summedBy(lines.data?.rows.filter((row) => row.file) ?? [], "source");
    return { hot, files: summedBy(hot, "file"), kinds: withData(KINDS, hot) };
  }, [lines.data]);
  // By its share rather than its time, which a thread that only waits may have more of.
  const hottest = greatest(hot, (row) => amountIn(row, "time_fraction"));
  const file = param("file") || textIn(hottest, "file");
  const asked = /^[1-9]\d*$/.test(param("line")) ? Number(param("line")) : undefined;
  const line = param("file") ? asked : numberIn(hottest, "line");
  const rows = useMemo(() => hot.filter((row) => row.file === file), [hot, file]);
  const own = useMemo(() => functions.filter((row) => row.file === file), [functions, file]);
  const [sparks, sort] = [useSparks(run, file), param("sort")];
  const measures = useMemo(() => measuresOf(hot, sort, sparks.size > 0), [hot, sort, sparks]);
  const source = useLoad(async (signal) => (file ? run.source.sourceFile(file, signal) : undefined), file);

  // Those of a profile by itself tell what its figures mean.
  const notes = new Set([...(isTraced(run.report) ? [] : run.report.notes), ...(lines.data?.page.notes ?? [])]);
  const isWide = functions.length > 0 && measures.length > FEW_COLUMNS;

  const content = () => {
    if (source.error) return <Failure error={source.error} />;
    if (source.loading || (!source.data?.text && !lines.data && lines.loading)) return <Loading />;
    if (!source.data) return <Empty title="No time could be placed on a line of your code" />;
    const { text, reason } = source.data;
    if (text === null && rows.length === 0)
      return <Empty title="The text is not at hand" advice={reason ?? undefined} />;
    return (
      <>
        {text === null && (
          <p class="no-text" role="status">
            <b>The text is not at hand</b>, so these are the lines that have figures, each with its function.{" "}
            {reason && <Prose text={sentence(reason)} />}
          </p>
        )}
        <SourceListing
          file={file}
          text={text}
          line={line}
          lines={lines.data}
          functions={own}
          {...{ rows, measures, kinds, sparks }}
        />
      </>
    );
  };
  return (
    <div class="stack">
      <div class="toolbar">
        <h1 class="place spacer">{file ? (line ? `${file}:${line}` : file) : "Source"}</h1>
        {source.data?.link && (
          <a href={line ? `${source.data.link}#L${line}` : source.data.link} target="_blank" rel="noreferrer">
            Open in the code browser
          </a>
        )}
        {run.source.live && <Narrowing />}
      </div>
      <Messages kind="Warning" texts={lines.error ? [lines.error] : (lines.data?.page.warnings ?? [])} />
      <Messages kind="Note" texts={[...notes]} />
      <NeuronFigures neuron={run.report.neuron} />
      <div class={isWide ? "source wide" : "source"} aria-busy={lines.loading}>
        <div class="stack">{content()}</div>
        {functionTable && functions.length > 0 && <FunctionList table={functionTable} rows={functions} />}
        {hot.length > 0 && (
          <aside>
            {(files.length > 1 || !isWide) && (
              <Jumps
                title="Files"
                rows={files}
                most={MOST_FILES}
                label={fileName}
                marked={(row) => row.file === file}
              />
            )}
            <Jumps
              title="Hot lines"
              rows={hot.some(busyTime) ? hot.filter(busyTime) : hot}
              most={HOT_LINES}
              label={lineName}
              marked={(row) => row.file === file && row.line === line}
            />
          </aside>
        )}
      </div>
    </div>
  );
}
