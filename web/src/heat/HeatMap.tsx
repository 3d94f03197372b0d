// Every rank's steps at once, coloured by how far each is from the usual, which shows a straggler as a line.
import { useMemo } from "preact/hooks";
import { RowsCard } from "../charts/Card";
import { factsOf, type TipText } from "../charts/Tip";
import { numberIn } from "../data/rows";
import type { Run } from "../data/source";
import { duration, signed } from "../lib/format";
import { param, push } from "../state/location";
import { SELECTION_KEYS } from "../state/selection";
import { type Rows, useRows } from "../table/useRows";
import { Choice } from "../widgets/Choice";
import { Picker } from "../widgets/Picker";
import { type Cell, type Grid, gridOf, heatOf, tellingColumn } from "./grid";
import { HeatCanvas } from "./HeatCanvas";
import "./heat.css";

/** The rows of a table that the server keeps. */
const MOST_CELLS = 100_000;

const MEASURES: Record<string, string> = {
  duration_us: "Step time",
  compute_us: "Compute",
  comm_exposed_us: "Exposed communication",
  copy_exposed_us: "Exposed copy",
  idle_us: "Idle",
};

function Shaded({ data, grid, column }: { data: Rows; grid: Grid; column: string }) {
  const isByStep = param("against") !== "run";
  const heat = useMemo(() => heatOf(grid, column, isByStep), [grid, column, isByStep]);
  const describe = ({ rank, step }: Cell): TipText => {
    const [row, place] = [grid.cells[rank]![step], `Rank ${grid.ranks[rank]}, step ${grid.steps[step]}`];
    const value = numberIn(row, column);
    const facts = row ? factsOf(data, row, Object.keys(MEASURES)) : [];
    if (value === undefined) return { heading: `${place}: ${row ? "unknown" : "not recorded"}`, facts };
    const difference = signed(value - heat.usual[step]!, duration);
    return { heading: `${place}: ${duration(value)}, ${difference} from the median`, facts };
  };
  return (
    <>
      <HeatCanvas grid={grid} heat={heat} describe={describe} />
      <p class="legend">
        <span>
          {signed(-heat.full, duration)}
          <i class="heat-scale" />
          {signed(heat.full, duration)}
        </span>
        {MEASURES[column]} against the median of {isByStep ? "the ranks in that step" : "all ranks and steps"}
      </p>
    </>
  );
}

export function HeatMap({ run }: { run: Run }) {
  // The server's limit would cut off the last ranks, so steps give way instead.
  const { ranks, steps } = run.report;
  const fitting = Math.max(1, Math.floor(MOST_CELLS / ranks.length));
  const all = steps?.kinds.reduce((sum, kind) => sum + kind.count, 0) || (steps?.count ?? 0);
  const isCut = run.source.live && all > fitting && !SELECTION_KEYS.some(param);
  const load = useRows(run, "steps", isCut ? { steps: `0-${fitting - 1}` } : {});
  const grid = useMemo(() => gridOf(load.data?.rows ?? []), [load.data]);
  const telling = useMemo(() => tellingColumn(grid), [grid]);
  const column = Object.hasOwn(MEASURES, param("measure")) ? param("measure") : telling;
  const controls = load.data && (
    <span class="option">
      <Picker label="Measure" name="measure" value={column} options={Object.entries(MEASURES)} />
      <Choice
        label="Against"
        options={{ "": "Each step", run: "The run" }}
        value={param("against") === "run" ? "run" : ""}
        onChange={(against) => push({ against })}
      />
    </span>
  );
  return (
    <RowsCard title="Heat map" size="full" aside={controls} load={load} whole>
      {(data) =>
        grid.ranks.length > 1 && (
          <>
            <Shaded data={data} grid={grid} column={column} />
            {isCut && <p class="remark">These are the first {fitting} steps. The tool Steps can choose others.</p>}
          </>
        )
      }
    </RowsCard>
  );
}
