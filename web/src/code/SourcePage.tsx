// A file that the trace names, with the time of each line, beside the run's files and hot lines.
import { useMemo } from "preact/hooks";
import { Bars } from "../charts/Bars";
import { amountIn, greatest, numberIn, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { sentence } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { param } from "../state/location";
import { useRows } from "../table/useRows";
import { Narrowing } from "../widgets/Narrowing";
import { Empty, Failure, Loading, Messages, Prose } from "../widgets/Status";
import { fileName, lineName, PARTS, summedBy } from "./costs";
import { placeLink, SourceListing } from "./SourceListing";

const MOST_FILES = 12;
const HOT_LINES = 20;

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
  return (
    <section aria-label={title}>
      <h2>
        {title}{" "}
        {rows.length > most && (
          <span class="remark">
            the first {most} of {rows.length}
          </span>
        )}
      </h2>
      <Bars rows={rows.slice(0, most)} parts={PARTS} unit="us" href={href} {...bars} />
    </section>
  );
}

export function SourcePage({ run }: { run: Run }) {
  const lines = useRows(run, "lines");
  const { hot, files } = useMemo(() => {
    const hot = summedBy(lines.data?.rows.filter((row) => row.file) ?? [], "source");
    return { hot, files: summedBy(hot, "file") };
  }, [lines.data]);
  // By its share rather than its time, which a thread that only waits may have more of.
  const hottest = greatest(hot, (row) => amountIn(row, "time_fraction"));
  const file = param("file") || textIn(hottest, "file");
  const asked = /^[1-9]\d*$/.test(param("line")) ? Number(param("line")) : undefined;
  const line = param("file") ? asked : numberIn(hottest, "line");
  const rows = useMemo(() => hot.filter((row) => row.file === file), [hot, file]);
  const source = useLoad(async (signal) => (file ? run.source.sourceFile(file, signal) : undefined), file);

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
            <b>The text is not at hand</b>, so these are the lines that have time, each with its function.{" "}
            {reason && <Prose text={sentence(reason)} />}
          </p>
        )}
        <SourceListing file={file} text={text} line={line} lines={lines.data} rows={rows} />
      </>
    );
  };
  return (
    <div class="stack">
      <div class="toolbar">
        <h1 class="place spacer">{file ? (line ? `${file}:${line}` : file) : "Source"}</h1>
        {run.source.live && <Narrowing />}
      </div>
      <Messages kind="Warning" texts={lines.error ? [lines.error] : (lines.data?.page.warnings ?? [])} />
      <Messages kind="Note" texts={lines.data?.page.notes ?? []} />
      <div class="source" aria-busy={lines.loading}>
        <div class="stack">{content()}</div>
        {hot.length > 0 && (
          <aside>
            <Jumps title="Files" rows={files} most={MOST_FILES} label={fileName} marked={(row) => row.file === file} />
            <Jumps
              title="Hot lines"
              rows={hot}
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
