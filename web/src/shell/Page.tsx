import type { Run } from "../data/source";
import { FlamePage } from "../flame/FlamePage";
import { Overview } from "../overview/Overview";
import { param } from "../state/location";
import { TablePage } from "../table/TablePage";
import { TimelinePage } from "../timeline/TimelinePage";
import { Empty } from "../widgets/Status";

export const currentPage = () => param("page") || "overview";

export function Page({ run }: { run: Run }) {
  const page = currentPage();
  if (page === "overview") return <Overview run={run} />;
  if (page === "timeline") return <TimelinePage run={run} />;
  if (page === "flame") return <FlamePage run={run} />;
  const table = run.tables.find(({ name }) => name === page);
  if (table) return <TablePage key={page} run={run} table={table} />;
  return <Empty title={`There is no page ${page}`} advice="Choose one above" />;
}
