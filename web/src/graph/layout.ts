// Places the rows of `graph`, with data flowing down. An opened instruction is a frame around its inside.
import { Graph, type GraphLabel, layout, type NodeLabel, type EdgeLabel, type Point } from "@dagrejs/dagre";
import { plainShape, type Row, textIn } from "../data/rows";

/** By its centre. */
export interface Box extends Point {
  row: Row;
  width: number;
  height: number;
}

export interface Drawing {
  nodes: Box[];
  /** The outermost first. */
  frames: Box[];
  edges: { from: Row; to: Row; points: Point[] }[];
  width: number;
  height: number;
}

/** For two lines, and for a third with the time. */
const HEIGHTS = { plain: 44, timed: 59 };
/** These hand their operands to the parameters inside, in order. */
const CALLS = ["fusion", "call", "while", "async-start"];
const CHARACTER_WIDTH = 6.7;
const MOST_CHARACTERS = 34;
const PADDING = 44;
/** Above this many edges, the best ranking takes seconds. */
const MOST_FOR_BEST = 400;

const clip = (text: string) => (text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS - 1)}…` : text);

/** A node's first two lines. */
export const captionsOf = (row: Row) =>
  [clip(textIn(row, "name")), clip(`${textIn(row, "opcode")} ${plainShape(row)}`)] as const;

const operandsOf = (row: Row) => textIn(row, "operands").split(" ").filter(Boolean);

/** Pairs of positions in `rows`. Data reaches an opened instruction through its parameters and its root. */
export function edgesOf(rows: Row[]): [from: number, to: number][] {
  const positions = new Map(rows.map((row, i) => [row.name, i]));
  const edges = new Map<string, [number, number]>();
  const add = (from?: number, to?: number) => {
    if (from !== undefined && to !== undefined && from !== to) edges.set(`${from} ${to}`, [from, to]);
  };
  const passedIn = new Set<string>();
  rows.forEach((row, i) => {
    const parent = row.parent ? positions.get(row.parent) : undefined;
    if (parent === undefined) return;
    const isArgument = row.opcode === "parameter" && CALLS.includes(textIn(rows[parent], "opcode"));
    const number = isArgument ? /parameter\((\d+)\)/.exec(textIn(row, "text"))?.[1] : undefined;
    const argument = number && positions.get(operandsOf(rows[parent]!)[Number(number)]);
    if (typeof argument === "number") {
      add(argument, i);
      passedIn.add(`${argument} ${parent}`);
    }
    if (/^\s*ROOT /.test(textIn(row, "text"))) add(i, parent);
  });
  rows.forEach((row, i) => {
    for (const operand of operandsOf(row).map((name) => positions.get(name))) {
      if (!passedIn.has(`${operand} ${i}`)) add(operand, i);
    }
  });
  return [...edges.values()];
}

export function layOut(rows: Row[]): Drawing {
  const edges = edgesOf(rows);
  const positions = new Map(rows.map((row, i) => [row.name, i]));
  const parents = rows.map((row) => (row.parent ? positions.get(row.parent) : undefined));
  const opened = new Set(parents.filter((parent) => parent !== undefined));
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>({ compound: opened.size > 0 });
  graph.setGraph({
    nodesep: 18,
    edgesep: 8,
    ranksep: opened.size ? 24 : 38,
    marginx: 16,
    marginy: 16,
    ranker: edges.length > MOST_FOR_BEST ? "tight-tree" : "network-simplex",
  });

  // Nodes go by their positions, since a name from a trace could be any key.
  rows.forEach((row, i) => {
    const width = Math.max(...captionsOf(row).map(({ length }) => length)) * CHARACTER_WIDTH + PADDING;
    graph.setNode(`node ${i}`, { width, height: row.self_us ? HEIGHTS.timed : HEIGHTS.plain });
  });
  for (const i of opened) graph.setNode(`frame ${i}`, { width: 0, height: 0 });
  parents.forEach((parent, i) => {
    if (opened.has(i)) graph.setParent(`node ${i}`, `frame ${i}`);
    if (parent !== undefined && parent !== i)
      graph.setParent(`${opened.has(i) ? "frame" : "node"} ${i}`, `frame ${parent}`);
  });
  for (const [from, to] of edges) graph.setEdge(`node ${from}`, `node ${to}`, {});
  layout(graph);

  const box = (kind: string, i: number): Box => {
    const { x = 0, y = 0, width, height } = graph.node(`${kind} ${i}`);
    return { row: rows[i]!, x, y, width, height };
  };
  const { width = 0, height = 0 } = graph.graph();
  return {
    nodes: rows.map((_, i) => box("node", i)),
    frames: [...opened].map((i) => box("frame", i)).sort((a, b) => b.height - a.height),
    edges: edges.map(([from, to]) => ({
      from: rows[from]!,
      to: rows[to]!,
      points: graph.edge(`node ${from}`, `node ${to}`).points ?? [],
    })),
    width,
    height,
  };
}

/** A smooth path that starts and ends at the outer points, and is drawn towards those between. */
export function curveThrough(points: Point[]): string {
  const bends = points.slice(1, -1).map(({ x, y }, i) => {
    const next = points[i + 2]!;
    return i + 3 === points.length
      ? `Q${x} ${y} ${next.x} ${next.y}`
      : `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}`;
  });
  const [first, last] = [points[0], points.at(-1)];
  return first && last ? `M${first.x} ${first.y}${bends.join("") || `L${last.x} ${last.y}`}` : "";
}
