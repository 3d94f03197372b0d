// The findings as cards, and the lines that take most time.
import { TopCard } from "../charts/Bars";
import { DEVICE, HOST, lineName } from "../code/costs";
import { amountIn, numberIn, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import type { Finding } from "../data/types";
import { Findings } from "../findings/Findings";
import { AllocationCard } from "../recording/cards";
import { lineLinkOf, parsePlace } from "../state/links";
import { useRows } from "../table/useRows";

function findingOf(row: Row): Finding {
  const [start, place] = [numberIn(row, "start_us"), parsePlace(textIn(row, "source"))];
  return {
    kind: textIn(row, "kind"),
    message: textIn(row, "message"),
    cost_fraction: amountIn(row, "cost_fraction"),
    file: place.file || null,
    line: place.line ?? null,
    function: textIn(row, "function"),
    code: textIn(row, "code"),
    call: textIn(row, "call"),
    rank: numberIn(row, "rank") ?? null,
    step: numberIn(row, "step") ?? null,
    evidence: [textIn(row, "evidence")].filter(Boolean),
    advice: textIn(row, "advice"),
    start_us: start ?? null,
    end_us: start === undefined ? null : start + amountIn(row, "duration_us"),
  };
}

/** From the table rather than the report, since the table follows the selection. */
export function FindingCharts({ run }: { run: Run }) {
  const { data } = useRows(run, "findings");
  return data ? <Findings findings={data.rows.map(findingOf)} /> : null;
}

export function LineCharts({ run }: { run: Run }) {
  const lines = { run, table: "lines", label: lineName, href: lineLinkOf };
  return (
    <>
      <TopCard title="Device time by line" parts={DEVICE} {...lines} />
      <TopCard title="Host time by line" parts={HOST} {...lines} />
      {run.report.profile && <AllocationCard run={run} />}
    </>
  );
}
