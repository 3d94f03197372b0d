// The list of pages: the tools that have data in this run, in groups, and the others folded away.
import { signal, useSignalEffect } from "@preact/signals";
import { Fragment } from "preact";
import { useRef } from "preact/hooks";
import { groupBy } from "../data/rows";
import { sentence } from "../lib/format";
import { useKeys } from "../lib/useKeys";
import { link, type Params, params, push } from "../state/location";
import { tableNamed } from "../table/useRows";
import { pageOfTable, tabOfPage, type Tool } from "../tools/tools";
import { currentPage, type PageProps } from "./Page";

const VIEWS = {
  overview: "Overview",
  timeline: "Timeline",
  flame: "Flame graph",
  calls: "Call graph",
  source: "Source",
  compare: "Compare",
};
/** What the keys 1 to 9 open. */
const NUMBERED = ["overview", "timeline", "flame", "inputs", "devices", "steps", "kernels", "hlo-ops", "ops"];

export const navigationShown = signal(true);

/** `seen` are tables that have rows, though they may not be all. */
export function Navigation({ run, tools, filled, seen }: PageProps & { seen?: string[] }) {
  const page = currentPage();
  const toolOf = (page: string) => tools.find((tool) => tabOfPage(tool, page));
  // Each page is found again as it was left, and each tool at the page that it was left on.
  const left = useRef(new Map<string | Tool | undefined, Params>()).current;
  useSignalEffect(() => void left.set(currentPage(), params.value).set(toolOf(currentPage()), params.value));

  const stateOf = (target: string) =>
    target === currentPage() ? { page: target } : (left.get(target) ?? { page: target });
  const open = (target: string) => {
    const cleared = Object.keys(params.value).map((key) => [key, key === "run" ? params.value.run : ""] as const);
    push({ ...Object.fromEntries(cleared), ...stateOf(target) });
  };
  useKeys(Object.fromEntries(NUMBERED.map((target, i) => [i + 1, () => open(target)])));

  // Until the server has looked into every table, the report tells of some.
  const { top, findings, steps } = run.report;
  const reported: Record<string, number | undefined> = { findings: findings.length, steps: steps?.count };
  const hasRows = (table: string) =>
    filled?.includes(table) ?? !!(reported[table] ?? (top[table]?.total_rows || seen?.includes(table)));
  const firstFilled = (tool: Tool) => tool.tabs.find(({ table }) => hasRows(table));
  const entry = (tool: Tool) => {
    const table = tableNamed(run, (firstFilled(tool) ?? tool.tabs[0]!).table)!;
    const isCurrent = tool === toolOf(page);
    const state = (isCurrent ? undefined : left.get(tool)) ?? { page: pageOfTable(table.name) };
    const about = sentence(filled && !firstFilled(tool) ? table.when_empty : table.about);
    return (
      <a key={tool.caption} href={link(state)} title={about} aria-current={isCurrent ? "page" : undefined}>
        {tool.caption}
      </a>
    );
  };
  const empty = tools.filter((tool) => !firstFilled(tool));

  return (
    <nav aria-label="Pages" hidden={!navigationShown.value} aria-busy={!seen}>
      {Object.entries(VIEWS).map(([view, caption]) => (
        <a key={view} href={link(stateOf(view))} aria-current={view === page ? "page" : undefined}>
          {caption}
        </a>
      ))}
      {[...groupBy(tools.filter(firstFilled), ({ group }) => group)].map(([group, members]) => (
        <Fragment key={group}>
          {group && <p>{group}</p>}
          {members.map(entry)}
        </Fragment>
      ))}
      {empty.length > 0 && (
        <details open={(filled && empty.includes(toolOf(page)!)) || undefined}>
          <summary>{filled ? "Not in this run" : "More tools"}</summary>
          {empty.map(entry)}
        </details>
      )}
    </nav>
  );
}
