import { useSignalEffect } from "@preact/signals";
import { useRef } from "preact/hooks";
import type { Run } from "../data/source";
import { title } from "../lib/format";
import { useKeys } from "../lib/useKeys";
import { link, type Params, params, push } from "../state/location";
import { currentPage } from "./Page";

export function Navigation({ run }: { run: Run }) {
  // Each page is found again as it was left.
  const left = useRef(new Map<string, Params>()).current;
  useSignalEffect(() => void left.set(currentPage(), params.value));

  const pages = [
    { page: "overview", caption: "Overview", about: undefined },
    { page: "timeline", caption: "Timeline", about: undefined },
    { page: "flame", caption: "Flame graph", about: undefined },
    ...run.tables.map(({ name, about }) => ({ page: name, caption: title(name), about })),
  ];
  const stateOf = (page: string) => (page === currentPage() ? { page } : (left.get(page) ?? { page }));
  const open = (page: string) => {
    const cleared = Object.keys(params.value).map((key) => [key, key === "run" ? params.value.run : ""] as const);
    push({ ...Object.fromEntries(cleared), ...stateOf(page) });
  };
  useKeys(Object.fromEntries(pages.slice(0, 9).map(({ page }, i) => [i + 1, () => open(page)])));

  return (
    <nav aria-label="Pages">
      {pages.map(({ page, caption, about }) => (
        <a
          key={page}
          href={link(stateOf(page))}
          title={about}
          aria-current={page === currentPage() ? "page" : undefined}
          class={run.report.top[page]?.total_rows === 0 ? "unfilled" : undefined}
        >
          {caption}
        </a>
      ))}
    </nav>
  );
}
