import type { RunSource, TableQuery } from "../data/source";
import type { TableInfo, TablePage } from "../data/types";
import { useLoad } from "../lib/useLoad";
import type { RowWindow } from "../lib/useWindow";

export const PAGE_ROWS = 200;

/** What shows the rows of a table is given. */
export interface BodyProps {
  source: RunSource;
  table: TableInfo;
  query: TableQuery;
  first: TablePage;
}

/** Fetches the rows in sight. `at` gives a row with its page, once that has come. */
export function usePages({ source, table, query, first }: BodyProps, { start, end }: RowWindow) {
  const atHand = end <= first.rows.length;
  // Fetches overlap by half, so that one always holds every row in sight.
  const offset = atHand ? 0 : start - (start % PAGE_ROWS);
  const later = useLoad(
    async (signal) => ({
      first,
      page: atHand ? first : await source.table(table.name, { ...query, offset, limit: 2 * PAGE_ROWS }, signal),
    }),
    [table.name, query, offset, atHand],
  );
  const pages = later.data?.first === first ? [first, later.data.page] : [first];
  const at = (index: number) => {
    const page = pages.find(({ offset, rows }) => rows[index - offset]);
    return page && { page, values: page.rows[index - page.offset]! };
  };
  return { at, missing: later.error ?? "…" };
}
