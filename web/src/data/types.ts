// The replies of the server's API. Times are microseconds after the start of the run.

export interface RunInfo {
  name: string;
  files: number;
  size_bytes: number;
  state: "idle" | "loading" | "ready" | "failed";
  progress: number | null;
  error: string | null;
}

export interface RunList {
  paths: string[];
  searching: number | null;
  problems: string[];
  runs: RunInfo[];
}

export interface Breakdown {
  measured_on: "device" | "host";
  over: "steps" | "span";
  wall_us: number;
  compute_us: number;
  comm_exposed_us: number;
  copy_exposed_us: number;
  idle_us: number;
  comm_overlapped_us: number | null;
}

export interface StepTimes {
  /** Null if all steps are alike. */
  kind: string | null;
  count: number;
  inferred: boolean;
  median_us: number | null;
  p95_us: number | null;
}

export interface Finding {
  kind: string;
  message: string;
  cost_fraction: number;
  file: string | null;
  line: number | null;
  function: string | null;
  /** The text of its line. */
  code: string | null;
  call: string | null;
  rank: number | null;
  step: number | null;
  evidence: string[];
  advice: string;
  start_us: number | null;
  end_us: number | null;
}

/** The use of AWS Neuron. */
export interface Neuron {
  nrt_us: number | null;
  nrt_fraction: number | null;
  neuroncore_us: number | null;
  neuroncore_sum_us: number | null;
  device_unused_fraction: number | null;
  utilization_fraction: number | null;
  peak_device_bytes: number | null;
}

/** What a sampling profiler saw, and what that cost. */
export interface Profile {
  name: string;
  command: string[];
  processes: number;
  threads: number;
  /** Times by the columns of `lines`. */
  main_thread: Record<string, number | null>;
  others: Record<string, number | null>;
  peak_resident_bytes: number | null;
  peak_live_bytes: number | null;
  /** Empty unless it is a pprof profile or folded stacks. The first is the one to show. */
  measures: { name: string; unit: Unit; total: number }[];
  samples: number | null;
  torn: number | null;
  recorder_cpu_us: number | null;
  recorder_peak_bytes: number | null;
  /** Minus the signal, if one killed the job. */
  status: number | null;
  finished: boolean;
}

export interface Report {
  run: string;
  framework: string | null;
  ranks: number[];
  world_size: number | null;
  devices: number;
  device_models: string[];
  start_epoch_ns: string | null;
  duration_us: number | null;
  records: number;
  steps: (StepTimes & { kinds: StepTimes[] }) | null;
  findings: Finding[];
  breakdown: Breakdown | null;
  profile: Profile | null;
  neuron: Neuron | null;
  top: Record<string, { total_rows: number }>;
  /** It has many ranks or is not in memory, so that a table of all ranks takes long. */
  large?: true;
  warnings: string[];
  notes: string[];
}

export type Unit =
  | "text"
  | "symbol"
  | "id"
  | "number"
  | "count"
  | "us"
  | "bytes"
  | "flops"
  | "fraction"
  | "flag"
  | "flops/s"
  | "bytes/s"
  | "watts"
  | "joules"
  | "real"
  | "depth";
export type Value = string | number | boolean | null;

export interface Column {
  name: string;
  unit: Unit;
  about: string;
  detail: boolean;
}

export interface Option {
  name: string;
  about: string;
  takes: "flag" | "choice" | "number" | "text";
  /** Of a choice. The first is the default. */
  choices?: string[] | null;
}

export interface TableInfo {
  name: string;
  topic: string;
  about: string;
  when_empty: string;
  columns: Column[];
  options: Option[];
}

/** The tables that have rows. If only some files were `sampled`, the others may have too. */
export interface Available {
  tables: string[];
  sampled?: true;
}

/** A table under some options, with a name. */
export interface Preset {
  name: string;
  table: string;
  settings: Record<string, string>;
}

export interface TablePage {
  total: number;
  available: number;
  offset: number;
  rows: Value[][];
  warnings: string[];
  notes: string[];
  short_names: Record<string, string>;
  columns: { name: string; has_data: boolean; max: number | null }[];
}

export interface SourceFile {
  file: string;
  text: string | null;
  /** Why there is no text. */
  reason: string | null;
  /** Where a code browser shows it. */
  link?: string;
}

export interface FlameNode {
  name: string;
  depth: number;
  total_us: number;
  self_us: number;
  hue: number;
}

/** What a run's stacks can be weighted by, and the ways in which its names nest. The first of each is the default. */
export interface Stacks {
  measures: string[];
  hierarchies: { name: string; measures: string[] }[];
}

export interface CallNode {
  name: string;
  /** A short form of the name. */
  label: string;
  file: string | null;
  line: number | null;
  self: number;
  total: number;
}

export interface CallEdge {
  /** Positions among the nodes. */
  caller: number;
  callee: number;
  total: number;
  indirect: boolean;
}

export interface CallGraph {
  unit: Unit | null;
  whole: number;
  /** What the patterns leave of the whole. */
  kept: number;
  functions: number;
  nodes: CallNode[];
  edges: CallEdge[];
}

export interface Track {
  id: number;
  name: string;
  kind: "steps" | "spans" | "derived" | "counter";
  rows: number;
  events: number;
  sampled?: boolean;
  min?: number;
  max?: number;
}

export interface TrackGroup {
  name: string;
  rank: number;
  /** How far its host's clock is ahead. Tables keep times as recorded, and the timeline takes this off. */
  clock_offset_us: number;
  /** Whose it is, where several runs share the timeline. */
  run?: { caption: string; colour: string; end_us: number };
  tracks: Track[];
}

export interface TrackList {
  /** The ranks that it has, unless it has all. */
  only?: number[];
  start_us: number;
  end_us: number;
  groups: TrackGroup[];
}

export interface TrackPixels {
  id: number;
  /** Four numbers for each item: the gap before it, its length, `hue + 16 × density`, and its name from 1. */
  rows?: number[][];
  /** Four numbers for each pixel in which a counter changes: the pixel, and the least, greatest and last value. */
  points?: number[];
}

export interface TimelineReply {
  from_us: number;
  to_us: number;
  width: number;
  names: string[];
  tracks: TrackPixels[];
}

export interface EventPlace {
  id: string;
  name: string;
  kind: string;
  track: number;
  row: number;
  start_us: number;
  duration_us: number | null;
}

export interface EventLink extends EventPlace {
  relation: "launched by" | "launches" | "flows from" | "flows to";
}

export interface EventDetails extends EventPlace {
  /** Its run, where several share the timeline. */
  run?: string;
  facts: Record<string, unknown>;
  args: Record<string, unknown>;
  links: EventLink[];
  total_links: number;
}

export interface SearchReply {
  total: number;
  position: number | null;
  event: EventPlace | null;
}

export interface PathSegment {
  track: number;
  row: number;
  name: string;
  class: string;
  start_us: number;
  duration_us: number;
}

export interface CriticalPath {
  step: number | null;
  /** In time order, without gaps. */
  segments: PathSegment[];
}

/** A part of one step, in both runs. */
export interface Change {
  name: string;
  delta_us: number;
  base_us: number;
  new_us: number;
  file: string | null;
  line: number | null;
}

/** The steps of one kind, in both runs. */
export interface Comparison {
  kind: string | null;
  verdict: "same" | "slower" | "faster";
  enough_steps: boolean;
  change_fraction: number;
  base_mean_us: number;
  new_mean_us: number;
  base_steps_us: number[];
  new_steps_us: number[];
}

export interface Diff {
  /** The first takes most time, and the lists of changes are of it. */
  kinds: Comparison[];
  /** Whether each run, for lack of steps, stands as one step. */
  whole_runs: boolean;
  /** What two profiles of stacks are compared by. */
  measure: string | null;
  /** That of all its amounts, whatever their keys say. */
  unit: Unit;
  changes: Change[];
  modules: Change[];
  ops: Change[];
  kernels: Change[];
  warnings: string[];
  notes: string[];
}

export interface DiffNode {
  name: string;
  depth: number;
  base_us: number;
  new_us: number;
}
