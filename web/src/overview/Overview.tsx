// The first page: what is worth fixing, what ran, and where its time went.
import { Figure } from "../charts/Figures";
import { isTraced, type Run } from "../data/source";
import type { Report, StepTimes } from "../data/types";
import { Findings } from "../findings/Findings";
import { count, duration, plural } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { MeasureFigures } from "../recording/MeasureFigures";
import { NeuronFigures } from "../recording/NeuronFigures";
import { ProfileCards, ProfileFigures } from "../recording/ProfileOverview";
import { link } from "../state/location";
import { loadRows } from "../table/useRows";
import { StepCharts } from "../tools/steps";
import { Messages } from "../widgets/Status";
import { BreakdownCard } from "./BreakdownCard";
import { RunCards } from "./RunCards";
import { TopRows } from "./TopRows";
import "./overview.css";

/** Fewer ranks can be gone through one by one. */
const HEAT_MAP_RANKS = 8;

function StepFigure({ steps }: { steps: StepTimes | null }) {
  const remark = steps?.count
    ? `${steps.inferred ? `${count(steps.count)} inferred` : plural(steps.count, "step")}, p95 ${duration(steps.p95_us ?? 0)}`
    : "No steps were found";
  return (
    <Figure
      label={steps?.kind ? `Median ${steps.kind} step` : "Median step"}
      value={steps?.median_us == null ? "–" : duration(steps.median_us)}
      remark={remark}
      href={link({ page: "steps", kind: steps?.kind ?? "" })}
    />
  );
}

function Figures({ report }: { report: Report }) {
  const { steps, ranks, world_size: world } = report;
  return (
    <div class="figures">
      {(steps?.kinds.length ? steps.kinds : [steps]).map((kind) => (
        <StepFigure key={kind?.kind} steps={kind} />
      ))}
      <Figure
        label="Recorded"
        value={report.duration_us === null ? "–" : duration(report.duration_us)}
        remark={plural(report.records, "event")}
        href={link({ page: "timeline" })}
      />
      <Figure
        label="Devices"
        value={count(report.devices)}
        remark={report.device_models.join(", ") || (report.devices ? "Model not recorded" : "Host only")}
        href={link({ page: "devices" })}
      />
      <Figure
        label="Ranks"
        value={world && world > ranks.length ? `${ranks.length} of ${world}` : count(ranks.length)}
        remark={report.framework ?? "Unknown framework"}
        href={link({ page: "inputs" })}
      />
    </div>
  );
}

export function Overview({ run }: { run: Run }) {
  const { report } = run;
  // Each table of a large run is a long pass, so there the report and the heat map must do.
  const { data: figures, error } = useLoad(async (signal) =>
    report.large ? undefined : loadRows(run, "overview", {}, signal),
  );
  const warnings = new Set([...report.warnings, ...(error ? [error] : (figures?.page.warnings ?? []))]);
  const notes = new Set([...report.notes, ...(figures?.page.notes ?? [])]);
  const started = report.start_epoch_ns && new Date(Number(report.start_epoch_ns) / 1e6);
  const { profile } = report;
  const command = profile?.command.join(" ");
  // The profile has its own card of lines.
  const tops = run.tables.filter(
    ({ name }) =>
      !report.large && report.top[name]?.total_rows && !(profile?.measures.length === 0 && name === "lines"),
  );
  // Kernels and ops say more than the list of devices.
  tops.sort((a, b) => Number(a.name === "devices") - Number(b.name === "devices"));
  return (
    <div class="overview">
      <header>
        <h1>{report.run}</h1>
        {command && (
          <span class="command clipped" title={command}>
            <code>{command}</code>
          </span>
        )}
        {started && <span class="muted">{started.toISOString().slice(0, 19).replace("T", " ")} UTC</span>}
      </header>
      <Messages kind="Warning" texts={[...warnings]} card />
      {!profile?.measures.length && <Findings findings={report.findings} />}
      {profile?.measures.length ? (
        <MeasureFigures profile={profile} />
      ) : profile && !isTraced(report) ? (
        <ProfileFigures run={run} profile={profile}>
          {!!report.steps?.count && <StepFigure steps={report.steps} />}
        </ProfileFigures>
      ) : (
        <Figures report={report} />
      )}
      <NeuronFigures neuron={report.neuron} />
      <div class="cards">
        {!!report.breakdown?.wall_us && <BreakdownCard breakdown={report.breakdown} />}
        {!!report.steps?.count && <StepCharts run={run} leastRanks={HEAT_MAP_RANKS} />}
      </div>
      {profile && isTraced(report) && <h2>Sampled Python code</h2>}
      {profile && isTraced(report) && <ProfileFigures run={run} profile={profile} />}
      {profile?.measures.length === 0 && <ProfileCards run={run} profile={profile} />}
      <Messages kind="Note" texts={[...notes]} card />
      {isTraced(report) && !report.large && <RunCards run={run} figures={figures} />}
      {tops.map((table) => (
        <TopRows key={table.name} source={run.source} table={table} />
      ))}
    </div>
  );
}
