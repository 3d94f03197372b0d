// The charts of sampled Python code: by function, by thread and by what it allocated.
import { Bars, TopCard } from "../charts/Bars";
import { RowsCard } from "../charts/Card";
import { COLOUR, part } from "../charts/parts";
import { factsOf } from "../charts/Tip";
import { ALLOCATED, busiestFirst, fileName, HOST, lineName, WORKING } from "../code/costs";
import { distinct, numberIn, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { bytes } from "../lib/format";
import { lineLinkOf } from "../state/links";
import { link } from "../state/location";
import { useRows } from "../table/useRows";
import { Footprint } from "./Footprint";
import { byProcess, processName } from "./processes";

const MOST_BARS = 12;

const functionName = (row: Row) => (row.file ? `${textIn(row, "function")} (${fileName(row)})` : lineName(row));
const allocated = (row: Row) => `${row.leak ? "leaks · " : ""}${bytes(numberIn(row, "alloc_bytes") ?? 0)}`;

export function AllocationCard({ run }: { run: Run }) {
  const lines = { run, table: "lines", label: lineName, href: lineLinkOf };
  return <TopCard title="Allocated by line" parts={ALLOCATED} unit="bytes" figure={allocated} {...lines} />;
}

export function FunctionCharts({ run }: { run: Run }) {
  const functions = { run, table: "functions", label: functionName, href: lineLinkOf };
  return (
    <>
      <TopCard title="Own time" parts={HOST} {...functions} />
      <TopCard title="With callees" parts={[part("total_us", "Total", COLOUR.slate)]} {...functions} />
    </>
  );
}

export function HotLinesCard({ run }: { run: Run }) {
  const aside = <a href={link({ page: "source", hot: "on" })}>In the source →</a>;
  return (
    <TopCard
      run={run}
      table="lines"
      title="Hot lines"
      aside={aside}
      parts={WORKING}
      label={lineName}
      href={lineLinkOf}
    />
  );
}

/** With only one process there is nothing to compare. */
export function ProcessCard({ run, linked }: { run: Run; linked?: boolean }) {
  const aside = linked && <a href={link({ page: "threads" })}>Threads →</a>;
  return (
    <RowsCard title="CPU time by process" aside={aside} load={useRows(run, "threads")} whole>
      {({ rows }) => {
        const [processes, hasRanks] = [byProcess(rows), distinct(rows, "rank").length > 1];
        const label = (row: Row) => processName(row, hasRanks);
        return processes.length > 1 && <Bars rows={processes} parts={WORKING} unit="us" label={label} />;
      }}
    </RowsCard>
  );
}

export function ThreadCharts({ run }: { run: Run }) {
  return (
    <>
      <RowsCard title="The busiest threads" load={useRows(run, "threads")}>
        {(data) => {
          const [hasRanks, hasProcesses] = ["rank", "pid"].map((column) => distinct(data.rows, column).length > 1);
          const name = (row: Row) =>
            row.tid === row.pid ? "main thread" : `${textIn(row, "thread")} ${textIn(row, "tid")}`;
          return (
            <Bars
              rows={busiestFirst(data.rows).slice(0, MOST_BARS)}
              parts={HOST}
              unit="us"
              label={(row) => (hasProcesses ? `${processName(row, !!hasRanks)}: ` : "") + name(row)}
              facts={(row) => factsOf(data, row)}
            />
          );
        }}
      </RowsCard>
      <ProcessCard run={run} />
    </>
  );
}

export function PythonMemoryCharts({ run }: { run: Run }) {
  const lines = { run, table: "lines", unit: "bytes", label: lineName, href: lineLinkOf } as const;
  return (
    <>
      <Footprint run={run} size="full" main />
      <AllocationCard run={run} />
      <TopCard title="Growth by line" parts={[part("growth_bytes", "Growth", COLOUR.sky)]} {...lines} />
      <TopCard title="Copied by line" parts={[part("copy_bytes", "Copied", COLOUR.pink)]} {...lines} />
    </>
  );
}
