// Beside the call graph: its functions, or the selected one with its callers and callees.
import { Facts } from "../charts/Tip";
import type { CallGraph, CallNode } from "../data/types";
import { count, plural, shortPath } from "../lib/format";
import { lineLink } from "../state/links";
import { param, push } from "../state/location";
import { SearchField } from "../widgets/SearchField";
import { amountOf, keyOf, patternOf, placeOf, shareOf, shortPlaceOf } from "./functions";

export const select = (node?: CallNode) => push({ pick: node ? keyOf(node) : "" });

const ACTIONS = {
  focus: ["Focus", "Keep only the stacks that hold it"],
  ignore: ["Ignore", "Drop the stacks that hold it"],
  hide: ["Hide", "Drop it, and charge its callers for it"],
};

interface ListProps {
  graph: CallGraph;
  label: string;
  entries: [node: CallNode, amount: number][];
}

function List({ graph, label, entries }: ListProps) {
  if (entries.length === 0) return null;
  const most = Math.max(...entries.map(([, amount]) => amount)) || 1;
  return (
    <section>
      <h3>{label}</h3>
      <ul aria-label={label}>
        {entries.map(([node, amount], i) => (
          <li key={i} style={{ "--share": `${(100 * amount) / most}%` }}>
            <button class="quiet" title={`${node.name}\n${placeOf(node)}`.trim()} onClick={() => select(node)}>
              <span class="clipped">
                {node.label} <span class="muted">{shortPlaceOf(node)}</span>
              </span>
              <span>{amountOf(graph, amount)}</span>
            </button>
          </li>
        ))}
      </ul>
    </section>
  );
}

function Selected({ graph, node, live }: { graph: CallGraph; node: CallNode; live: boolean }) {
  const position = graph.nodes.indexOf(node);
  const across = (near: "caller" | "callee", far: "caller" | "callee"): ListProps["entries"] =>
    graph.edges.filter((edge) => edge[near] === position).map((edge) => [graph.nodes[edge[far]]!, edge.total]);
  // A second focus replaces the first, but there is no end to what may be left out.
  const apply = (option: string) => {
    const before = option === "focus" ? "" : param(`set.${option}`);
    const pattern = [before, patternOf(node)].filter(Boolean).join("|");
    push({ [`set.${option}`]: pattern, ...(option !== "focus" && { pick: "" }) });
  };
  return (
    <>
      <header>
        <h2 title={node.name}>{node.name}</h2>
        <button class="quiet" aria-label="Close" title="Close (Esc)" onClick={() => select()}>
          ×
        </button>
      </header>
      {node.file !== null && <a href={lineLink(node.file, node.line)}>{shortPath(placeOf(node))}</a>}
      <Facts
        facts={[
          ["self", shareOf(graph, node.self)],
          ["with callees", shareOf(graph, node.total)],
        ]}
      />
      {live && (
        <div class="choice">
          {Object.entries(ACTIONS).map(([option, [caption, about]]) => (
            <button key={option} title={about} onClick={() => apply(option)}>
              {caption}
            </button>
          ))}
        </div>
      )}
      <List graph={graph} label="Callers" entries={across("callee", "caller")} />
      <List graph={graph} label="Callees" entries={across("caller", "callee")} />
    </>
  );
}

function Heaviest({ graph }: { graph: CallGraph }) {
  const text = param("find").trim().toLowerCase();
  const found = graph.nodes.filter((node) => `${node.name} ${placeOf(node)}`.toLowerCase().includes(text));
  const some = graph.nodes.length < graph.functions ? `${count(graph.nodes.length)} of ` : "";
  return (
    <>
      <SearchField label="Find in the graph" name="find" main onEnter={() => found[0] && select(found[0])} />
      <p class="muted">
        {some}
        {plural(graph.functions, "function")}, in {shareOf(graph, graph.kept)}
      </p>
      <List graph={graph} label="By their own amount" entries={found.map((node) => [node, node.self])} />
    </>
  );
}

export function CallPanel({ graph, selected, live }: { graph: CallGraph; selected?: CallNode; live: boolean }) {
  return (
    <aside class="graph-details" aria-label={selected ? "Function" : "Functions"}>
      {selected ? <Selected graph={graph} node={selected} live={live} /> : <Heaviest graph={graph} />}
    </aside>
  );
}
