// The latency of one model's requests, and the padding of its batches.
import { Bars } from "../charts/Bars";
import { RowsCard } from "../charts/Card";
import { Columns } from "../charts/Columns";
import { RowFigures } from "../charts/Figures";
import { COLOUR, part } from "../charts/parts";
import { sharesOfParts, Split } from "../charts/Split";
import { amountIn, distinct, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { timeLink } from "../state/links";
import { param } from "../state/location";
import { useRows } from "../table/useRows";
import { Picker } from "../widgets/Picker";

/** These add up to a request. */
const LATENCY = [
  part("preprocessing_us", "Preprocessing", COLOUR.green),
  part("batching_us", "Batching", COLOUR.orange),
  part("runtime_us", "Runtime", COLOUR.slate),
  part("to_device_us", "To the device", COLOUR.pink),
  part("device_us", "Device", COLOUR.blue),
  part("from_device_us", "From the device", COLOUR.vermilion),
  part("postprocessing_us", "Postprocessing", COLOUR.sky),
  part("idle_us", "Idle", COLOUR.grey),
];
const BATCH = [
  { label: "Requested", colour: COLOUR.blue, of: (row: Row) => amountIn(row, "size") - amountIn(row, "padding") },
  part("padding", "Padding", COLOUR.vermilion),
];

const PERCENTILES = [50, 75, 90, 99, 99.9, 99.99];

/** The request at each percentile. If the rows are cut short, one that lies below them all is not known. */
function atPercentiles(requests: Row[], whole: boolean): Row[] {
  const rising = requests.toSorted((a, b) => amountIn(a, "percentile") - amountIn(b, "percentile"));
  return PERCENTILES.flatMap((percentile) => {
    const at = rising.findIndex((row) => amountIn(row, "percentile") >= percentile - 1e-9);
    return at > 0 || (at === 0 && whole) ? [{ ...rising[at], percentile }] : [];
  });
}

function useModel(run: Run) {
  const { data } = useRows(run, "inference-models");
  const names = distinct(data?.rows ?? [], "model");
  const name = names.find((name) => name === param("model")) ?? names[0];
  const own = (rows: Row[]) => rows.filter((row) => textIn(row, "model") === name);
  const picker = names.length > 1 && (
    <Picker label="Model" name="model" value={name} options={names.map((name) => [name, name || "Unnamed"])} />
  );
  const figures = data && (
    <RowFigures
      data={data}
      row={own(data.rows)[0]}
      figures={[
        ["requests", "Requests", { remark: name }],
        ["requests_per_s", "Requests a second"],
        ["p50_us", "Median latency"],
        ["p99_us", "p99 latency"],
        ["mean_batch_size", "Mean batch size"],
        ["padding_fraction", "Padding"],
      ]}
    />
  );
  return { own, picker, figures };
}

export function InferenceCharts({ run }: { run: Run }) {
  const { own, picker, figures } = useModel(run);
  const requests = useRows(run, "inference-requests", { set: "" });
  const examples = useRows(run, "inference-requests", { set: run.source.live ? "percentiles" : "" });
  return (
    <>
      {figures}
      <RowsCard title="The request at each percentile" size="wide" aside={picker} load={examples}>
        {({ rows, page }) => {
          const shown = atPercentiles(own(rows), rows.length === page.total);
          return (
            shown.length > 0 && (
              <Bars rows={shown} parts={LATENCY} unit="us" label={(row) => `p${row.percentile}`} href={timeLink} />
            )
          );
        }}
      </RowsCard>
      <RowsCard title="All latency, by part" load={requests} whole>
        {({ rows }) => <Split shares={sharesOfParts(own(rows), LATENCY)} unit="us" />}
      </RowsCard>
    </>
  );
}

export function BatchCharts({ run }: { run: Run }) {
  const { own, picker, figures } = useModel(run);
  return (
    <>
      {figures}
      <RowsCard
        title="The size of each batch"
        size="full"
        aside={picker}
        load={useRows(run, "inference-batches")}
        whole
      >
        {({ rows }) =>
          own(rows).some((row) => row.size) && <Columns rows={own(rows)} parts={BATCH} unit="count" each="batch" />
        }
      </RowsCard>
    </>
  );
}
