// The run's functions, under the same columns as the lines.
import { useMemo } from "preact/hooks";
import { amountIn, type Row, textIn } from "../data/rows";
import { useWindow } from "../lib/useWindow";
import type { Rows } from "../table/useRows";
import { sorted } from "./arrange";
import { busiestFirst, fileName } from "./costs";
import { Cells, fullOf, Headings, orderInUrl } from "./Gutters";
import { type Line, LINE_HEIGHT, Listing } from "./Listing";
import { measuresOf } from "./measures";
import { placeLink } from "./SourceListing";

const PREFIX = "functions.";

export function FunctionList({ table, rows: all }: { table: Rows; rows: Row[] }) {
  const order = orderInUrl(PREFIX);
  const arrangement = JSON.stringify([order?.by.key, order?.ascending]);
  const { rows, measures, full } = useMemo(() => {
    const measures = measuresOf(all, order?.by.key ?? "");
    return { rows: order ? sorted(all, order) : busiestFirst(all), measures, full: fullOf(all, measures) };
  }, [all, arrangement]);
  const view = useWindow(rows.length, LINE_HEIGHT, arrangement);
  const lineAt = (index: number): Line => {
    const row = rows[index]!;
    const [file, line] = [textIn(row, "file"), amountIn(row, "line")];
    return {
      gutters: <Cells row={row} table={table} measures={measures} full={full} />,
      code: (
        <a href={placeLink(file, line)} title={file}>
          {textIn(row, "function")}
          <small>{line ? `${fileName(row)}:${line}` : fileName(row)}</small>
        </a>
      ),
    };
  };
  const head = (
    <>
      <Headings measures={measures} prefix={PREFIX} />
      <span class="code">Function</span>
    </>
  );
  return (
    <div class="stack functions">
      <Listing label="Functions" view={view} line={lineAt} head={head} />
    </div>
  );
}
