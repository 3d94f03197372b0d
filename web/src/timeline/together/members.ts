// The runs that share a timeline, and where each lies on it. The open run comes first, and keeps its own times.
import { liveSource } from "../../data/live";
import { amountIn, type Row, toRow } from "../../data/rows";
import type { Run } from "../../data/source";
import type { TrackList } from "../../data/types";
import { commonFolder } from "../../lib/format";
import { param } from "../../state/location";
import { tableNamed } from "../../table/useRows";

export type Alignment = "clock" | "step";

interface Loaded {
  name: string;
  run: Run;
  list: TrackList;
  /** Those of its first rank. */
  steps: Row[];
}

export interface Member extends Loaded {
  /** Its name without the folders that all share. */
  caption: string;
  colour: string;
  /** What is added to its times. */
  shift: number;
  /** The step that it is aligned by, or would be. */
  step?: Row;
}

export interface Company {
  members: Member[];
  align: Alignment;
  /** Whether every run tells when it began. */
  isDated: boolean;
}

const COLOURS = ["--compute", "--vermilion", "--green", "--violet", "--communication", "--copy"];
const MOST_STEPS = 2000;

/** A name may hold commas, so each has a line. */
export const othersInUrl = () => [...new Set(param("with").split("\n"))].filter((it) => it && it !== param("run"));

async function load(name: string, run: Run, signal: AbortSignal): Promise<Loaded> {
  const [list, table] = [await run.source.tracks(signal), tableNamed(run, "steps")!];
  const page = await run.source.table(
    table.name,
    { ranks: String(run.report.ranks[0] ?? ""), limit: MOST_STEPS },
    signal,
  );
  return { name, run, list, steps: page.rows.map((values) => toRow(table, values)) };
}

export function loadRuns(open: Run, name: string, others: string[], signal: AbortSignal): Promise<Loaded[]> {
  const loadOther = async (name: string) => {
    const report = await liveSource.open(name).report(signal);
    const source = liveSource.open(name, report.large && String(report.ranks[0] ?? ""));
    return load(name, { source, report, tables: open.tables }, signal);
  };
  return Promise.all([load(name, open, signal), ...others.map(loadOther)]);
}

/** Unless `wanted` says otherwise, runs that overlap in time go by the clock. `at` is a step of the open run. */
export function arrange(runs: Loaded[], wanted: string, at: number): Company {
  const open = runs[0]!;
  const isDated = runs.every(({ run }) => run.report.start_epoch_ns !== null);
  // Nanoseconds since 1970 are too many for a double.
  const began = ({ run }: Loaded) => BigInt(run.report.start_epoch_ns ?? 0);
  const lag = (other: Loaded) => Number(began(other) - began(open)) / 1000;
  const overlaps = (other: Loaded) => lag(other) < open.list.end_us && lag(other) + other.list.end_us > 0;
  const align = isDated && (wanted === "clock" || (wanted !== "step" && runs.every(overlaps))) ? "clock" : "step";

  const own = open.steps[at] ?? open.steps[0];
  const stepOf = ({ steps }: Loaded) =>
    [steps[at], ...steps].find((step) => step && step.name === own?.name) ?? steps[at] ?? steps.at(-1);
  const folder = commonFolder(runs.map(({ name }) => name));
  const members = runs.map((loaded, i) => {
    const step = i === 0 ? own : stepOf(loaded);
    const shift = align === "clock" ? lag(loaded) : amountIn(own, "start_us") - amountIn(step, "start_us");
    const colour = `var(${COLOURS[i % COLOURS.length]})`;
    return { ...loaded, step, shift, colour, caption: loaded.name.slice(folder.length) };
  });
  return { members, align, isDated };
}
