// What the width of a frame can stand for in a run, and which of that the URL chooses.
import { isTraced, type Run } from "../data/source";
import { param } from "../state/location";
import { Chooser } from "../widgets/Chooser";

const TRACED = { host: "Host time", device: "Device time" };
/** What the stacks of a sampling profiler can be weighted by. */
const SAMPLED = { wall: "Python: wall time", cpu: "CPU time", memory: "Allocated bytes" };

/** The weights that the run may have. A comparison has only times that any run can have. */
function weightsOf({ report }: Run, compared: boolean): Record<string, string> {
  const { profile } = report;
  if (profile?.measures.length) return Object.fromEntries(profile.measures.map(({ name }) => [name, name]));
  if (compared || !profile) return TRACED;
  const { wall, cpu, memory } = SAMPLED;
  return {
    ...(isTraced(report) ? { ...TRACED, wall } : { wall: "Wall time" }),
    ...(profile.threads > 0 && { cpu }),
    ...(profile.peak_live_bytes !== null && { memory }),
  };
}

export function weightInUrl(run: Run, compared = false): string {
  const weights = Object.keys(weightsOf(run, compared));
  return weights.find((weight) => weight === param("by")) ?? (run.report.devices ? "device" : weights[0]!);
}

export function WeightChoice({ run, compared = false }: { run: Run; compared?: boolean }) {
  const [options, value] = [Object.entries(weightsOf(run, compared)), weightInUrl(run, compared)];
  return <Chooser label="Measure" name="by" options={options} value={value} clears={{ focus: "" }} />;
}

export const unitOf = ({ report }: Run, by: string) =>
  report.profile?.measures.find(({ name }) => name === by)?.unit ?? (by === "memory" ? "bytes" : "us");
