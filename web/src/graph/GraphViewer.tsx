// An instruction's neighbourhood, between the search for one and its details.
import { type Fact, Facts, factsOf } from "../charts/Tip";
import { type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import { graphLink, searchLink, sourceLink } from "../state/links";
import { link, param, push } from "../state/location";
import { type Rows, useRows } from "../table/useRows";
import { Failure, Loading, Prose } from "../widgets/Status";
import { Canvas } from "./Canvas";
import { Finder } from "./Finder";

/** A layout of more would hold the page up for minutes. */
const MOST_NODES = 1000;
const FACTS = ["opcode", "category", "shape", "computation", "self_us", "count", "flops", "bytes", "users", "op"];

function Details({ data, row, live }: { data: Rows; row: Row; live: boolean }) {
  const [name, caller, source] = [textIn(row, "name"), textIn(row, "caller"), textIn(row, "source")];
  const links: Fact[] = [];
  if (caller) links.push(["caller", <a href={graphLink({ ...row, name: caller }, live)}>{caller}</a>]);
  if (source) links.push(["source", <a href={sourceLink(source)}>{source}</a>]);
  return (
    <aside class="graph-details" aria-label="Instruction">
      <h2>{name}</h2>
      <p class="legend">
        {!!row.count && <a href={searchLink(name)}>On the timeline</a>}
        <a href={link({ page: "hlo-text", "set.program": live ? textIn(row, "program_id") : "", "set.node": name })}>
          In the HLO text
        </a>
      </p>
      <Facts facts={[...factsOf(data, row, FACTS), ...links]} />
      <code>{textIn(row, "text").trim()}</code>
      {!live && (
        <p class="remark">
          <Prose text="Another neighbourhood, or the inside of a fusion, needs `steplens view`." />
        </p>
      )}
    </aside>
  );
}

export function GraphViewer({ run }: { run: Run }) {
  const { live } = run.source;
  const { data, error, loading } = useRows(run, "graph", { limit: MOST_NODES });
  const selected = data?.rows.find((row) => row.name === param("pick")) ?? data?.rows[0];

  const recentre = (row: Row) => push({ "set.node": textIn(row, "name"), pick: "" });
  // Around a node inside a fusion there is only that fusion, so it is selected where it stands.
  const onSelect = (row: Row) => (live && !row.parent ? recentre(row) : push({ pick: textIn(row, "name") }));
  const onToggle = (row: Row) => {
    const name = textIn(row, "name");
    const open = new Set(param("set.open").split(",").filter(Boolean));
    if (!open.delete(name)) open.add(name);
    push({ "set.open": [...open].join(","), pick: name });
  };
  if (data && !selected) return null;
  return (
    <section class="card graph">
      {live && <Finder run={run} selected={selected} onSelect={recentre} />}
      <div class={loading && data ? "graph-main stale" : "graph-main"} aria-busy={loading}>
        {error && <Failure error={error} />}
        {!error && !data && <Loading />}
        {data && selected && (
          <>
            <Canvas data={data} selected={selected} onSelect={onSelect} onToggle={live ? onToggle : undefined} />
            <Details data={data} row={selected} live={live} />
          </>
        )}
      </div>
    </section>
  );
}
