// The open run against a base: the verdict, the steps of both, and where they differ.
import { useEffect } from "preact/hooks";
import type { DiffQuery, Run } from "../data/source";
import type { RunInfo } from "../data/types";
import { commonFolder } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { param, params, replace, toHash } from "../state/location";
import { selectionInUrl } from "../state/selection";
import { Narrowing } from "../widgets/Narrowing";
import { Picker } from "../widgets/Picker";
import { Empty, Failure, Loading, Messages } from "../widgets/Status";
import { Changes, MOST_CHANGES } from "./Changes";
import { DiffFlame } from "./DiffFlame";
import { Verdict } from "./Verdict";
import "./compare.css";

function Comparison({ run, query }: { run: Run; query: DiffQuery }) {
  const { data, error, loading } = useLoad(
    (signal) => run.source.diff({ ...query, limit: MOST_CHANGES }, signal),
    query,
  );
  if (error) return <Failure title="These runs cannot be compared" error={error} />;
  if (!data) return <Loading label={`Comparing with ${query.base}…`} />;
  return (
    <div class={loading ? "cards stale" : "cards"} aria-busy={loading}>
      <Messages kind="Warning" texts={data.warnings} card />
      {data.kinds.map((comparison) => (
        <Verdict key={comparison.kind} comparison={comparison} diff={data} />
      ))}
      <Messages kind="Note" texts={data.notes} card />
      <Changes diff={data} />
      <DiffFlame run={run} query={query} diff={data} />
    </div>
  );
}

export function ComparePage({ run, runs }: { run: Run; runs: RunInfo[] }) {
  const name = param("run");
  const others = runs.map(({ name }) => name).filter((other) => other !== name);
  const base = param("base") === name ? "" : param("base");
  // Among several the choice is the reader's, since loading a run takes time and memory.
  const only = run.source.live && !base && others.length === 1 ? others[0] : undefined;
  useEffect(() => void (only && replace({ base: only })), [only]);

  if (!run.source.live) {
    return (
      <Empty
        title="An exported page holds one run"
        advice="`steplens view BASE NEW` compares two here, and `steplens diff BASE NEW` in the terminal"
      />
    );
  }
  if (others.length === 0) {
    return (
      <Empty
        title="There is only one run"
        advice="Record another under the same path, and it will appear here; or name both, as in `steplens view BASE NEW`"
      />
    );
  }
  const measure = run.report.profile?.measures.find(({ name }) => name === param("by"))?.name;
  const folder = commonFolder([name, ...others]);
  const options = others.map((other): [string, string] => [other, other.slice(folder.length)]);
  return (
    <div class="tool compare">
      <div class="heading">
        <h1>Compare</h1>
      </div>
      <div class="toolbar">
        <div class="options">
          <span class="muted">Base</span>
          <Picker
            label="Base"
            name="base"
            value={base}
            options={base ? options : [["", "Choose…"], ...options]}
            clears={{ focus: "" }}
          />
          <span class="muted">New</span>
          <b class="clipped" title={name}>
            {name.slice(folder.length)}
          </b>
          {base && (
            <a class="button" href={toHash({ ...params.value, run: base, base: name, focus: "" })}>
              Swap
            </a>
          )}
        </div>
        <Narrowing />
      </div>
      {base ? (
        <Comparison key={base} run={run} query={{ base, measure, ...selectionInUrl() }} />
      ) : (
        <Empty title="Choose a base" advice="The open run is compared with it, step by step" />
      )}
    </div>
  );
}
