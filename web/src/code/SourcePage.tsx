// A file that the trace names, at one of its lines.
import { useMemo } from "preact/hooks";
import type { Run } from "../data/source";
import { useLoad } from "../lib/useLoad";
import { useWindow } from "../lib/useWindow";
import { link, param } from "../state/location";
import { Empty, Failure, Loading } from "../widgets/Status";
import { linesOf } from "./highlight";
import { LINE_HEIGHT, Listing } from "./Listing";

function Source({ file, text, line }: { file: string; text: string; line?: number }) {
  const lines = useMemo(() => linesOf(file, text), [file, text]);
  const view = useWindow(lines.length, LINE_HEIGHT, lines);
  const beyond = line !== undefined && line > lines.length;
  return (
    <>
      <Listing
        label="Source"
        view={view}
        marked={line === undefined || beyond ? undefined : line - 1}
        line={(index) => ({
          number: (
            <a href={link({ page: "source", file, line: index + 1 })} tabIndex={-1}>
              {index + 1}
            </a>
          ),
          code: lines[index]!.map(({ text, classes }, i) =>
            classes ? (
              <span key={i} class={classes}>
                {text}
              </span>
            ) : (
              text
            ),
          ),
        })}
      />
      {beyond && (
        <p class="footnote" role="status">
          The file has no line {line}, so it has changed since the trace was recorded.
        </p>
      )}
    </>
  );
}

export function SourcePage({ run }: { run: Run }) {
  const file = param("file");
  const line = /^[1-9]\d*$/.test(param("line")) ? Number(param("line")) : undefined;
  const { data, error, loading } = useLoad((signal) => run.source.sourceFile(file, signal), file);
  return (
    <div class="stack">
      <div class="toolbar">
        <h1 class="place">{line ? `${file}:${line}` : file}</h1>
      </div>
      {error && <Failure error={error} />}
      {loading && <Loading />}
      {!loading &&
        data &&
        (data.text === null ? (
          <Empty title="The text is not at hand" advice={data.reason ?? undefined} />
        ) : (
          <Source file={file} text={data.text} line={line} />
        ))}
    </div>
  );
}
