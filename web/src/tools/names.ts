import { type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";

/** Names something of the row's rank, with the rank only where there are several. Absent parts are left out. */
export const onRank = (run: Run, row: Row, ...parts: (string | false)[]) =>
  [run.report.ranks.length > 1 && `Rank ${textIn(row, "rank")}`, ...parts].filter(Boolean).join(" · ");
