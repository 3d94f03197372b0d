// The rows of `hlo-text` as a listing, with each instruction's time beside it.
import { COLOUR, part } from "../charts/parts";
import { numberIn, type Row, textIn, toRow } from "../data/rows";
import { duration } from "../lib/format";
import { useLoad } from "../lib/useLoad";
import { useWindow } from "../lib/useWindow";
import { graphLink } from "../state/links";
import { param } from "../state/location";
import { type BodyProps, usePages } from "../table/usePages";
import { Bar } from "./Gutters";
import { type Line, LINE_HEIGHT, Listing } from "./Listing";

const TIME = [part("self_us", "Time", COLOUR.vermilion)];

/** The index of the line that defines the graph's node, in the listing's own order. */
function useLineOfNode({ source, table, query }: BodyProps): number | undefined {
  const node = query.filter || query.sort ? "" : param("set.node");
  const { data } = useLoad(
    async (signal) => {
      if (!node) return undefined;
      const page = await source.table(table.name, { ...query, filter: node, limit: 10_000 }, signal);
      return numberIn(
        page.rows.map((values) => toRow(table, values)).find((row) => row.name === node),
        "line",
      );
    },
    [node, query],
  );
  return data === undefined ? undefined : data - 1;
}

function codeOf(row: Row, live: boolean) {
  const [text, name, href] = [textIn(row, "text"), textIn(row, "name"), graphLink(row, live)];
  const at = text.indexOf(`${name} =`);
  if (!name || at < 0) return <b>{text}</b>;
  return [
    text.slice(0, at),
    <a key="name" href={href}>
      {name}
    </a>,
    text.slice(at + name.length),
  ];
}

export function HloText(props: BodyProps) {
  const { source, table, first } = props;
  const view = useWindow(first.available, LINE_HEIGHT, first);
  const { at, missing } = usePages(props, view);
  const slowest = first.columns.find(({ name }) => name === "self_us")?.max;
  const line = (index: number): Line => {
    const found = at(index);
    const row = found && toRow(table, found.values);
    const time = numberIn(row, "self_us");
    const gutters = !!slowest && (
      <span class="gutter">
        {row && !!time && [<Bar key="bar" row={row} parts={TIME} full={slowest} />, duration(time)]}
      </span>
    );
    return { gutters, number: row?.line ?? "", code: row ? codeOf(row, source.live) : missing };
  };
  const head = !!slowest && <span class="gutter">Time</span>;
  return <Listing label="HLO text" view={view} line={line} marked={useLineOfNode(props)} head={head} />;
}
