// What the overview tells of sampled Python code, alone or beside a framework's trace.
import type { ComponentChildren } from "preact";
import { Card } from "../charts/Card";
import { Figure } from "../charts/Figures";
import { COLOUR, part, rest, totalOf } from "../charts/parts";
import { sharesOfParts, Split } from "../charts/Split";
import { GIL, WORKING } from "../code/costs";
import type { Run } from "../data/source";
import type { Profile } from "../data/types";
import { bytes, count, duration, percent, plural } from "../lib/format";
import { link } from "../state/location";
import { AllocationCard, HotLinesCard, ProcessCard } from "./cards";
import { Footprint } from "./Footprint";

const STATES = [
  ...WORKING,
  { ...GIL, label: "Waiting for the GIL" },
  part("runnable_us", "Waiting for a core", COLOUR.sky),
  rest("wait_us", ["gil_us", "runnable_us"], "Sleeping or blocked"),
];

function ending({ status, finished, name }: Profile): string {
  if (!finished) return "Still running, or killed";
  if (status === null) return `By ${name}`;
  return status < 0 ? `Killed by signal ${-status}` : `Exit status ${status}`;
}

function CostFigure({ profile, wall }: { profile: Profile; wall: number }) {
  const { recorder_cpu_us: cpu, recorder_peak_bytes: peak, samples, torn } = profile;
  const remarks = [peak !== null && bytes(peak), !!samples && torn !== null && `${percent(torn / samples)} torn`];
  return cpu === null || !wall ? null : (
    <Figure
      label="Recorder's cost"
      value={percent(cpu / wall)}
      remark={["Of a core", ...remarks].filter(Boolean).join(", ")}
      about="The recorder's own CPU time and peak memory, and the samples that it dropped because the stack changed."
      href={link({ page: "recording" })}
    />
  );
}

interface Props {
  run: Run;
  profile: Profile;
  children?: ComponentChildren;
}

export function ProfileFigures({ run: { report }, profile, children }: Props) {
  const wall = report.duration_us ?? 0;
  const cpu = totalOf(profile.main_thread, WORKING) + totalOf(profile.others, WORKING);
  const { peak_resident_bytes: resident, peak_live_bytes: live, processes, threads } = profile;
  const ranks = report.ranks.length > 1 ? `${plural(report.ranks.length, "rank")}, ` : "";
  return (
    <div class="figures">
      {children}
      <Figure label="Profiled" value={duration(wall)} remark={ending(profile)} href={link({ page: "timeline" })} />
      {threads > 0 && (
        <>
          <Figure
            label="CPU time"
            value={duration(cpu)}
            remark={wall ? `${(cpu / wall).toFixed(2)} cores on average` : undefined}
            href={link({ page: "functions" })}
          />
          <Figure
            label="Processes"
            value={count(processes)}
            remark={ranks + plural(threads, "thread")}
            href={link({ page: "threads" })}
          />
        </>
      )}
      {(resident ?? live) !== null && (
        <Figure
          label="Peak memory"
          value={bytes(resident ?? live!)}
          remark={resident === null ? "Allocated" : live === null ? "Resident" : `Resident; ${bytes(live)} allocated`}
          href={link({ page: "footprint" })}
        />
      )}
      <CostFigure profile={profile} wall={wall} />
    </div>
  );
}

export function ProfileCards({ run, profile }: Props) {
  const shares = sharesOfParts([profile.main_thread], STATES);
  const title = !profile.threads
    ? "Time"
    : run.report.ranks.length > 1
      ? "The main threads' time"
      : "The main thread's time";
  return (
    <>
      <div class="cards">
        {shares.length > 0 && (
          <Card title={title}>
            <Split shares={shares} unit="us" />
          </Card>
        )}
        <HotLinesCard run={run} />
        <ProcessCard run={run} linked />
      </div>
      <div class="cards">
        <Footprint run={run} />
        <AllocationCard run={run} />
      </div>
    </>
  );
}

export function RecorderCharts({ run }: { run: Run }) {
  return run.report.profile && <ProfileFigures run={run} profile={run.report.profile} />;
}
