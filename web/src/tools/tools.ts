// The viewer's tools. Each is some tables, every one a page under its own name, with charts above it.
import type { ComponentType } from "preact";
import { HloText } from "../code/HloText";
import type { Run } from "../data/source";
import type { TableInfo } from "../data/types";
import { GraphViewer } from "../graph/GraphViewer";
import { title } from "../lib/format";
import { FunctionCharts, PythonMemoryCharts, ThreadCharts } from "../recording/cards";
import { RecorderCharts } from "../recording/ProfileOverview";
import type { BodyProps } from "../table/usePages";
import { TfprofPage } from "../tfprof/TfprofPage";
import { CriticalPathCharts } from "./criticalPath";
import { FindingCharts, LineCharts } from "./diagnosis";
import { GapCharts, IdleCharts, LaunchCharts } from "./idle";
import { BatchCharts, InferenceCharts } from "./inference";
import { InputCharts, TfFunctionCharts } from "./input";
import { CopyCharts, KernelCharts, KernelStatCharts } from "./kernels";
import { MemoryProfileCharts } from "./memoryProfile";
import { MemoryViewerCharts } from "./memoryViewer";
import { FrameworkOpCharts, HloOpCharts, ModuleCharts, OpProfileCharts } from "./ops";
import { DcnCharts, PodCharts } from "./pod";
import { CounterCharts, PowerCharts } from "./power";
import { RankCharts } from "./ranks";
import { RooflineCharts } from "./roofline";
import { ScopePage } from "./ScopePage";
import { StepCharts } from "./steps";
import type { ToolProps } from "./ToolPage";

export interface Tab {
  table: string;
  caption: string;
  charts?: ComponentType<{ run: Run }>;
  /** Shows the rows in place of a grid. */
  body?: ComponentType<BodyProps>;
}

export interface Tool {
  group: string;
  caption: string;
  tabs: Tab[];
  /** Takes the place of the usual page. */
  page?: ComponentType<ToolProps>;
  /** Options that apply to the charts, whichever table is below them, by the table that declares them. */
  shares?: { table: string; options: string[] };
}

const tab = (table: string, caption = title(table), charts?: Tab["charts"]): Tab => ({ table, caption, charts });
const under = (charts: Tab["charts"], captions: Record<string, string>) =>
  Object.entries(captions).map(([table, caption]) => tab(table, caption, charts));

const TOOLS: Tool[] = [
  {
    group: "",
    caption: "TFProf views",
    tabs: under(undefined, {
      "tfprof-scope": "Name scope",
      "tfprof-op": "Operation",
      "tfprof-code": "Python code",
      "tfprof-graph": "Graph",
    }),
    page: TfprofPage,
  },
  { group: "", caption: "Scope tree", tabs: [tab("scopes")], page: ScopePage },
  { group: "", caption: "Steps", tabs: [tab("steps", "Steps", StepCharts), tab("devices")] },
  { group: "Diagnosis", caption: "Findings", tabs: under(FindingCharts, { findings: "Findings" }) },
  { group: "Diagnosis", caption: "Lines", tabs: under(LineCharts, { lines: "Lines" }) },
  {
    group: "Diagnosis",
    caption: "Idle time",
    tabs: [
      tab("idle", "By cause", IdleCharts),
      tab("gaps", "Gaps", GapCharts),
      tab("launches", "Launches", LaunchCharts),
    ],
  },
  {
    group: "Diagnosis",
    caption: "Ranks",
    tabs: under(RankCharts, { collectives: "Collectives", "rank-waits": "Waits" }),
  },
  { group: "Diagnosis", caption: "Critical path", tabs: under(CriticalPathCharts, { "critical-path": "Segments" }) },
  { group: "Python", caption: "Functions", tabs: under(FunctionCharts, { functions: "Functions" }) },
  { group: "Python", caption: "Frames", tabs: [tab("frames")] },
  { group: "Python", caption: "Threads", tabs: under(ThreadCharts, { threads: "Threads" }) },
  {
    group: "Python",
    caption: "Footprint",
    tabs: under(PythonMemoryCharts, { footprint: "By process", "line-memory": "By line" }),
  },
  { group: "Python", caption: "Recording", tabs: [tab("recording", "Recording", RecorderCharts)] },
  { group: "Compute", caption: "Op profile", tabs: under(OpProfileCharts, { "op-profile": "Tree" }) },
  { group: "Compute", caption: "HLO ops", tabs: under(HloOpCharts, { "hlo-ops": "Instructions" }) },
  {
    group: "Compute",
    caption: "Framework ops",
    tabs: [
      tab("framework-ops", "Ops", FrameworkOpCharts),
      tab("modules", "Modules", ModuleCharts),
      tab("ops", "Host events"),
    ],
  },
  {
    group: "Compute",
    caption: "Kernels",
    tabs: [
      tab("kernels", "By name", KernelCharts),
      tab("kernel-stats", "By launch", KernelStatCharts),
      tab("copies", "Copies", CopyCharts),
      tab("kernel-counters", "Counters"),
    ],
  },
  {
    group: "Compute",
    caption: "Roofline",
    tabs: under(RooflineCharts, { roofline: "Points", peaks: "Peaks" }),
    shares: { table: "roofline", options: ["by"] },
  },
  {
    group: "Compute",
    caption: "Graph viewer",
    tabs: [tab("graph", "Graph", GraphViewer), tab("instructions"), { ...tab("hlo-text"), body: HloText }],
  },
  {
    group: "Memory",
    caption: "Memory profile",
    tabs: under(MemoryProfileCharts, {
      "memory-peak": "Live at the peak",
      allocators: "Allocators",
      "memory-timeline": "Changes",
    }),
    shares: { table: "memory-timeline", options: ["allocator"] },
  },
  {
    group: "Memory",
    caption: "Memory viewer",
    tabs: under(MemoryViewerCharts, {
      "program-buffers": "Buffers at the peak",
      programs: "Programs",
      "program-memory": "Program order",
    }),
    shares: { table: "program-memory", options: ["program", "space"] },
  },
  {
    group: "Host",
    caption: "Input pipeline",
    tabs: under(InputCharts, {
      "input-iterators": "Iterators",
      "input-ops": "Ops",
      "input-steps": "Steps",
      "input-summary": "Summary",
    }),
  },
  { group: "Host", caption: "tf.function", tabs: under(TfFunctionCharts, { "tf-functions": "Functions" }) },
  {
    group: "Host",
    caption: "Inference",
    tabs: [
      ...under(InferenceCharts, { "inference-models": "Models", "inference-requests": "Requests" }),
      tab("inference-batches", "Batches", BatchCharts),
    ],
  },
  { group: "Hardware", caption: "Pod viewer", tabs: under(PodCharts, { cores: "Cores" }) },
  { group: "Hardware", caption: "DCN", tabs: under(DcnCharts, { "dcn-collectives": "Collectives" }) },
  {
    group: "Hardware",
    caption: "Power",
    tabs: under(PowerCharts, { power: "Components", "op-energy": "Energy by op" }),
  },
  {
    group: "Hardware",
    caption: "Counters",
    tabs: [...under(CounterCharts, { counters: "Counters", "unit-utilization": "Units" }), tab("metrics")],
  },
  {
    group: "Data",
    caption: "Run details",
    tabs: [tab("environment"), tab("inputs", "Files"), tab("overview", "Figures"), tab("precisions")],
  },
  { group: "Data", caption: "Calls", tabs: [tab("call-graph", "Functions"), tab("call-edges", "Callers and callees")] },
  { group: "Data", caption: "Events", tabs: [tab("events")] },
];

/** The first page has the name `overview` already. */
export const pageOfTable = (table: string) => (table === "overview" ? "figures" : table);

/** The tools of these tables. A table that no tool knows is a tool by itself, so that every one has a page. */
export function toolsOf(tables: TableInfo[]): Tool[] {
  const names = tables.map(({ name }) => name);
  const known = TOOLS.map((tool) => ({ ...tool, tabs: tool.tabs.filter(({ table }) => names.includes(table)) }));
  const others = names.filter((name) => !known.some(({ tabs }) => tabs.some(({ table }) => table === name)));
  return [
    ...known.filter(({ tabs }) => tabs.length),
    ...others.map((name) => ({ group: "Data", caption: title(name), tabs: [tab(name)] })),
  ];
}

export const tabOfPage = (tool: Tool, page: string) => tool.tabs.find(({ table }) => pageOfTable(table) === page);
