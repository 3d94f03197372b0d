// What the host does to feed the steps: its input pipeline, and its tf.functions.
import { TopCard } from "../charts/Bars";
import { RowsCard } from "../charts/Card";
import { COLOUR, part, rest } from "../charts/parts";
import { sharesOfParts, Split } from "../charts/Split";
import { Facts, factsOf } from "../charts/Tip";
import { amountIn, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { duration, plural, sentence } from "../lib/format";
import { useRows } from "../table/useRows";
import { Prose } from "../widgets/Status";
import { StepCard } from "./steps";

const STEP = [
  part("wait_us", "Waiting for input", COLOUR.vermilion),
  part("to_device_us", "Copying to the device", COLOUR.pink),
  rest("duration_us", ["wait_us", "to_device_us"], "The rest of the step"),
];
const HOST = [
  part("read_on_demand_us", "Reading on demand"),
  part("read_in_advance_us", "Reading in advance", COLOUR.sky),
  part("preprocessing_us", "Preprocessing", COLOUR.green),
  part("enqueue_us", "Enqueueing", COLOUR.pink),
  part("loader_wait_us", "Waiting for a loader", COLOUR.vermilion),
];
const FUNCTION = [
  part("compiled_us", "Compiled"),
  part("traced_us", "Tracing", COLOUR.vermilion),
  part("eager_us", "Eager", COLOUR.orange),
];

export function InputCharts({ run }: { run: Run }) {
  const summary = useRows(run, "input-summary");
  return (
    <>
      <RowsCard title="Verdict" size="full" load={summary}>
        {(data) => (
          <>
            <Facts facts={factsOf(data, data.rows[0]!, ["verdict", "input_fraction", "bottleneck"])} />
            {data.rows[0]!.advice && (
              <p>
                <Prose text={sentence(textIn(data.rows[0], "advice"))} />
              </p>
            )}
          </>
        )}
      </RowsCard>
      <RowsCard title="Host time by class" load={summary}>
        {({ rows }) => {
          const shares = sharesOfParts(rows, HOST);
          return shares.length > 0 && <Split shares={shares} unit="us" />;
        }}
      </RowsCard>
      <StepCard run={run} table="input-steps" title="Input in each step" parts={STEP} />
    </>
  );
}

export function TfFunctionCharts({ run }: { run: Run }) {
  return (
    <TopCard
      title="Self time of each function"
      run={run}
      table="tf-functions"
      sort="self_us"
      parts={FUNCTION}
      figure={(row) =>
        `${duration(amountIn(row, "self_us"))} in ${plural(amountIn(row, "calls"), "call")}, ${plural(amountIn(row, "traces"), "trace")}`
      }
    />
  );
}
