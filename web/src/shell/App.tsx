// Chooses a run, loads it, and puts the header around its page.
import { useEffect, useMemo, useState } from "preact/hooks";
import { Tip } from "../charts/Tip";
import type { Run, Source } from "../data/source";
import type { Available, RunInfo, RunList } from "../data/types";
import { bytes } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { param, replace } from "../state/location";
import { toolsOf } from "../tools/tools";
import { Empty, Failure, Loading, Prose } from "../widgets/Status";
import { Header } from "./Header";
import { Navigation } from "./Navigation";
import { Page } from "./Page";
import { useRuns } from "./useRuns";
import "./shell.css";

export function App({ source }: { source: Source }) {
  const name = param("run");
  const { list, error } = useRuns(source, name);
  const info = name && source.live ? list?.runs.find((run) => run.name === name) : list?.runs[0];

  // The URL names the run, so that a newer capture does not replace the one being read.
  useEffect(() => {
    if (info && !name && source.live) replace({ run: info.name });
    document.title = info ? `${info.name} · steplens` : "steplens";
  }, [info?.name, name]);

  return (
    <>
      <Header list={list} current={info} live={source.live} />
      {error && (
        <p class="banner" role="alert">
          <Prose text={error} />
        </p>
      )}
      {info ? (
        <OpenRun key={info.name} source={source} info={info} runs={list!.runs} />
      ) : (
        <main>{list ? <NoRun list={list} name={name} /> : !error && <Loading />}</main>
      )}
    </>
  );
}

function NoRun({ list, name }: { list: RunList; name: string }) {
  if (list.searching !== null) return <Loading label="Looking for traces…" progress={list.searching} />;
  if (name && list.runs.length) return <Empty title={`There is no run ${name}`} advice="Choose another above" />;
  const advice = `Record one with \`steplens record\`, torch.profiler, jax.profiler or tf.profiler under ${list.paths.join(", ")}, and it will appear here`;
  return <Empty title="No traces yet" advice={advice} />;
}

async function load(source: Source, name: string, signal: AbortSignal): Promise<Run> {
  const run = source.open(name);
  // The first request loads the run. Others would only take up the browser's few connections meanwhile.
  const report = await run.report(signal);
  return { source: run, report, tables: await run.tables() };
}

function Pages({ run, runs }: { run: Run; runs: RunInfo[] }) {
  const tools = useMemo(() => toolsOf(run.tables), [run]);
  // If the server cannot tell which tables have rows, all are offered, and each says for itself.
  const all: Available = { tables: run.tables.map(({ name }) => name) };
  const { data: available } = useLoad((signal) => run.source.available(signal).catch(() => all));
  const filled = available?.sampled ? undefined : available?.tables;
  return (
    <>
      <Navigation run={run} tools={tools} filled={filled} seen={available?.tables} />
      <main>
        <Page run={run} runs={runs} tools={tools} filled={filled} />
      </main>
      <Tip />
    </>
  );
}

function OpenRun({ source, info, runs }: { source: Source; info: RunInfo; runs: RunInfo[] }) {
  const latest = `${info.files} ${info.size_bytes}`;
  const [version, setVersion] = useState(latest);
  const { data: run, error, loading } = useLoad((signal) => load(source, info.name, signal), version);
  // A run whose files changed, as when another rank finishes writing, starts afresh. A recording that is being written
  // changes every second, so it waits to be asked.
  const isGrowing = run?.report.profile?.finished === false;
  useEffect(() => void (loading || isGrowing || setVersion(latest)), [latest, loading, isGrowing]);
  if (run && !loading) {
    return (
      <>
        {isGrowing && version !== latest && (
          <p class="banner">
            The recording has grown. <button onClick={() => setVersion(latest)}>Refresh</button>
          </p>
        )}
        <Pages run={run} runs={runs} />
      </>
    );
  }
  return (
    <main>
      {error ? (
        <Failure title="This run cannot be loaded" error={error}>
          <button onClick={() => location.reload()}>Try again</button>
        </Failure>
      ) : (
        <Loading label={`Loading ${info.name} (${bytes(info.size_bytes)})…`} progress={info.progress} />
      )}
    </main>
  );
}
