import { CallGraphPage } from "../calls/CallGraphPage";
import { SourcePage } from "../code/SourcePage";
import { ComparePage } from "../compare/ComparePage";
import type { Run } from "../data/source";
import type { RunInfo } from "../data/types";
import { FlamePage } from "../flame/FlamePage";
import { Overview } from "../overview/Overview";
import { param } from "../state/location";
import { TimelinePage } from "../timeline/TimelinePage";
import { ToolPage } from "../tools/ToolPage";
import { tabOfPage, type Tool } from "../tools/tools";
import { Empty } from "../widgets/Status";

export interface PageProps {
  run: Run;
  tools: Tool[];
  /** The tables with rows, once that is known. */
  filled?: string[];
}

export const currentPage = () => param("page") || "overview";

export function Page({ run, tools, filled, runs }: PageProps & { runs: RunInfo[] }) {
  const page = currentPage();
  if (page === "overview") return <Overview run={run} />;
  if (page === "timeline") return <TimelinePage run={run} runs={runs} />;
  if (page === "flame") return <FlamePage run={run} />;
  if (page === "calls") return <CallGraphPage run={run} />;
  if (page === "source") return <SourcePage run={run} />;
  if (page === "compare") return <ComparePage run={run} runs={runs} />;
  const tool = tools.find((tool) => tabOfPage(tool, page));
  if (!tool) return <Empty title={`There is no page ${page}`} advice="Choose one from the list" />;
  const Shown = tool.page ?? ToolPage;
  return <Shown key={tool.caption} run={run} runs={runs} tool={tool} tab={tabOfPage(tool, page)!} filled={filled} />;
}
