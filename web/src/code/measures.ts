// The columns beside the lines and the functions. Each is shown only in a run that has data for it.
import { COLOUR, type Part, part, partsIn, totalOf } from "../charts/parts";
import { amountIn, type Row } from "../data/rows";
import type { Unit } from "../data/types";
import { ALLOCATED, DEVICE, GIL, HOST, WAITING, WORKING } from "./costs";

export interface Measure {
  /** Its name in a URL. */
  key: string;
  heading: string;
  about: string;
  unit: Unit;
  parts: Part[];
  /** A bar beside the figure, a sparkline beside it, or a leak's mark. Without one, a pale bar lies behind it. */
  look?: "barred" | "spark" | "mark";
  /** The columns that its tooltip gives. */
  facts: string[];
}

const TIME_FACTS = [
  ...["device_us", "python_us", "native_us", "system_us", "wait_us", "gil_us", "runnable_us"],
  ...["idle_us", "total_us", "time_fraction"],
];
const MEMORY_FACTS = [
  ...["alloc_bytes", "python_alloc_bytes", "peak_bytes", "growth_bytes"],
  ...["leak_bytes_per_s", "copy_bytes"],
];
const AWAIT_FACTS = ["await_us", "await_fraction", "await_tasks"];
const GPU_FACTS = ["gpu_fraction", "gpu_peak_bytes"];
const NEURON_FACTS = [
  ...["nrt_us", "nrt_fraction", "neuroncore_us", "neuroncore_sum_us"],
  ...["device_unused_fraction", "neuron_estimate"],
];

const UNITS: [suffix: string, unit: Unit][] = [
  ["_us", "us"],
  ["_bytes", "bytes"],
  ["_fraction", "fraction"],
];

function column(name: string, heading: string, colour: string, facts: string[], about: string): Measure {
  const [, unit] = UNITS.find(([suffix]) => name.endsWith(suffix))!;
  return { key: name, heading, about, unit, parts: [part(name, heading, colour)], facts };
}

const TIME: Measure = {
  key: "host_us",
  heading: "Time",
  about: "Its own time on the host, over all threads",
  unit: "us",
  parts: HOST,
  look: "barred",
  facts: TIME_FACTS,
};

export const LEAK: Measure = {
  key: "leak",
  heading: "Leak",
  about: "How fast what it allocates keeps growing",
  unit: "bytes/s",
  // A leak of unknown rate is still a leak.
  parts: [{ label: "Leak", colour: "", of: (row) => (row.leak ? amountIn(row, "leak_bytes_per_s") || 1e-9 : 0) }],
  look: "mark",
  facts: MEMORY_FACTS,
};

const MEASURES: Measure[] = [
  {
    ...column("device_us", "Device", "", TIME_FACTS, "The device work that it launched"),
    parts: DEVICE,
    look: "barred",
  },
  TIME,
  column(
    "idle_us",
    "Device idle",
    COLOUR.slate,
    TIME_FACTS,
    "How long a device stood idle while the main thread was on it",
  ),
  column("total_us", "Total", COLOUR.slate, TIME_FACTS, "With the functions that it calls"),
  column("await_us", "Await", COLOUR.sky, AWAIT_FACTS, "How long asyncio tasks were suspended in it"),
  column("await_fraction", "Await", COLOUR.sky, AWAIT_FACTS, "Its share of the time that tasks were suspended"),
  {
    ...column("alloc_bytes", "Allocated", "", MEMORY_FACTS, "All that it allocated: by Python, then by native code"),
    parts: ALLOCATED,
  },
  column("peak_bytes", "Peak", COLOUR.sky, MEMORY_FACTS, "The most that it held at once"),
  column("growth_bytes", "Growth", COLOUR.sky, MEMORY_FACTS, "What it still held at the end"),
  LEAK,
  column("copy_bytes", "Copied", COLOUR.pink, MEMORY_FACTS, "The bytes that it copied"),
  column("gpu_fraction", "GPU", COLOUR.blue, GPU_FACTS, "How busy the accelerator was while it ran"),
  column("gpu_peak_bytes", "GPU mem", COLOUR.blue, GPU_FACTS, "The most accelerator memory in use while it ran"),
  column("nrt_fraction", "NRT %", COLOUR.yellow, NEURON_FACTS, "Its share of the time in AWS Neuron's runtime"),
  column("neuroncore_us", "NC time", COLOUR.blue, NEURON_FACTS, "With any NeuronCore running what it started"),
  column(
    "device_unused_fraction",
    "Unused %",
    COLOUR.slate,
    NEURON_FACTS,
    "The share of its time with no NeuronCore running",
  ),
];

/** Each kind of time by itself, which the column of time shows while the rows are sorted by it. */
export const KINDS: Measure[] = Object.entries({
  python_us: [WORKING[0]!, "Running bytecode"],
  native_us: [WORKING[1]!, "Running compiled code"],
  system_us: [WORKING[2]!, "In the operating system"],
  gil_us: [GIL, "Waiting for the GIL"],
  wait_us: [WAITING, "Sleeping, or waiting for anything but the GIL"],
} as const).map(([key, [part, about]]) => ({ ...TIME, key, heading: part.label, about, parts: [part] }));

export const valueOf = (row: Row | undefined, { parts }: Measure) => (row ? totalOf(row, parts) : 0);
export const withData = (measures: Measure[], rows: Row[]) =>
  measures.filter(({ parts }) => partsIn(rows, parts).length > 0);
export const measureNamed = (key: string) => [...MEASURES, ...KINDS].find((measure) => measure.key === key);

/** The columns for these rows. With `sparklines`, the peak has one. */
export function measuresOf(rows: Row[], sort: string, sparklines = false): Measure[] {
  const shown = withData(MEASURES, rows);
  const has = (key: string) => shown.some((measure) => measure.key === key);
  return shown
    .filter(({ key }) => key !== "await_fraction" || !has("await_us"))
    .map((measure) => {
      if (measure.key === "peak_bytes" && sparklines) return { ...measure, look: "spark" };
      if (measure !== TIME) return measure;
      return KINDS.find(({ key }) => key === sort) ?? (has("device_us") ? { ...TIME, heading: "Host" } : TIME);
    });
}
