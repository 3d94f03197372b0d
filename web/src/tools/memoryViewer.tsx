// The memory that one XLA program needs, as its compiler planned it.
import { topBars } from "../charts/Bars";
import { RowsCard } from "../charts/Card";
import { RowFigures } from "../charts/Figures";
import { CHART_POINTS, Lines } from "../charts/Lines";
import { COLOUR, part, rest } from "../charts/parts";
import { SplitCard } from "../charts/Split";
import { factsOf } from "../charts/Tip";
import { plainShape, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { graphLink } from "../state/links";
import { useRows } from "../table/useRows";

const USE = [part("used_bytes", "In use"), part("unpadded_bytes", "Without padding", COLOUR.green)];
const BUFFER = [
  rest("size_bytes", ["padding_bytes"], "Data", COLOUR.blue),
  part("padding_bytes", "Padding", COLOUR.vermilion),
];

export function MemoryViewerCharts({ run }: { run: Run }) {
  const order = useRows(run, "program-memory", { settings: { points: CHART_POINTS } });
  const buffers = useRows(run, "program-buffers");
  const programs = useRows(run, "programs").data;
  // A program without temporaries has buffers but no order.
  const id = (order.data?.rows[0] ?? buffers.data?.rows[0])?.program_id;
  const program = id === undefined ? undefined : programs?.rows.find((row) => row.program_id === id);
  return (
    <>
      {program && (
        <RowFigures
          data={programs}
          row={program}
          figures={[
            ["peak_bytes", "Peak", { remark: textIn(program, "module") }],
            ["parameter_bytes", "Parameters"],
            ["output_bytes", "Outputs"],
            ["temporary_bytes", "Temporaries"],
            ["padding_bytes", "Padding"],
            ["fragmentation_bytes", "Fragmentation"],
          ]}
        />
      )}
      <RowsCard title="Use in program order" size="full" load={order} whole>
        {(data) => (
          <Lines
            rows={data.rows}
            along={{ column: "position", unit: "number" }}
            parts={USE}
            unit="bytes"
            describe={(row) => ({
              heading: textIn(row, "name"),
              facts: factsOf(data, row, ["position", "used_bytes", "unpadded_bytes"]),
            })}
            href={(row) => graphLink(row, run.source.live)}
          />
        )}
      </RowsCard>
      <SplitCard title="The peak by kind" load={buffers} by="kind" sum="size_bytes" />
      <RowsCard title="Largest at the peak" size="wide" load={buffers}>
        {(data) =>
          topBars(data, data.rows, {
            run,
            parts: BUFFER,
            unit: "bytes",
            label: (row) => `${textIn(row, "name")} ${plainShape(row)}`,
          })
        }
      </RowsCard>
    </>
  );
}
